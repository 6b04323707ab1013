# Every build compiles the targets, so that they keep up with the code. Only tests/fuzz/run links
# them, with clang's libFuzzer.
foreach name : ['conf', 'csv', 'health', 'options', 'page', 'profile', 'witness']
  target = static_library('fuzz_' + name, name + '.c', dependencies: iobench_library)
  if compiler.get_id() == 'clang'
    executable(name, link_whole: target, dependencies: iobench_library,
      link_args: '-fsanitize=fuzzer', build_by_default: false)
  endif
endforeach
