/*
 * The CPU time that a server spends on a page, beyond what iobench spends on the same page.
 * `./dev bench cpu_costs` measures it without I/O, and writes cpu_cost_table.c.
 */
#pragma once

#include <stdint.h>

/* A "first" task is the same task on a page whose hint bits are not set yet. */
enum cpu_task {
    CPU_SCAN,
    CPU_FIRST_SCAN,
    CPU_COPY,       /* of rows with USUAL_ROW_FIELDS */
    CPU_COPY_FIELD, /* more: its rows are the further fields */
    CPU_VACUUM,
    CPU_FIRST_VACUUM,
    CPU_FREEZE,
    CPU_FIRST_FREEZE,
    CPU_PRUNE, /* more; this and the next two count only dead rows */
    CPU_INDEX_VACUUM,
    CPU_HEAP_VACUUM,
    CPU_INDEX_SCAN,
    CPU_FIRST_INDEX_SCAN,
    CPU_INDEX_COMPARE, /* its rows are those sorted, times their logarithm to base 2 */
    CPU_INDEX_SPILL,
    CPU_INDEX_WRITE,
    CPU_COMMIT, /* these four are whole transactions, each counted as a page */
    CPU_SELECT_ONLY,
    CPU_SIMPLE_UPDATE,
    CPU_TPCB_LIKE,
    CPU_TASK_COUNT,
};

#define USUAL_ROW_FIELDS 4

struct cpu_cost {
    double page_ns, row_ns;
};

struct cpu_costs {
    const char *version;
    struct cpu_cost of[CPU_TASK_COUNT];
};

/* On the reference processor, oldest version first. It ends with a NULL version. */
extern const struct cpu_costs cpu_cost_table[];

/*
 * How long this processor takes, as a multiple of the reference. The first call tests it, for
 * about a tenth of a second. Later calls give the same, so that cases can be compared.
 */
double cpu_costs_scale(void);

/* The next call tests again: a shared processor changes its speed from second to second. */
void cpu_costs_forget_scale(void);

/* Those of the version with that name on this processor. One never measured gets the newest. */
struct cpu_costs cpu_costs_of(const char *version);
