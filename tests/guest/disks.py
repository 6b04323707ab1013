"""The guest's controllers and disks, as QEMU's arguments."""

from tests.support.build import MB

CONTROLLERS = [
    "pcie-root-port,id=port1,chassis=1",
    "nvme-subsys,id=shared0,nqn=shared",
    "nvme,id=path0,serial=NVMEMPATH,subsys=shared0",
    "nvme,id=path1,serial=NVMEMPATH,subsys=shared0",
    "nvme,id=zns,serial=NVMEZONED",
    "virtio-scsi-pci,id=vscsi",
    "megasas-gen2,id=megasas",
    "mptsas1068,id=mptsas",
    "mptsas1068,id=mptsas2",
    "qemu-xhci,id=xhci",
]

LARGE_SECTORS = "logical_block_size=4096,physical_block_size=4096"
DUAL = "serial=SASDUAL,vendor=SEAGATE,product=ST4000NM25,rotation_rate=7200,wwn=0x5000c500aabbccdd"

# One of each kind, and the device that QEMU attaches it with.
TWELVE = {
    "NVME": ["nvme,serial=NVME512,bus=port1"],
    "NVME4K": [f"nvme,serial=NVME4096,{LARGE_SECTORS}"],
    "MPATH": ["nvme-ns,bus=path0,nsid=1,shared=on"],
    "ZONED": [f"nvme-ns,bus=zns,zoned=on,zoned.zone_size=64M,{LARGE_SECTORS}"],
    "HDD": [
        "ide-hd,bus=ide.0,serial=SATAHDD,model=WDC WD40EFRX-68N32N0,ver=82.00A82,rotation_rate=7200"
    ],
    "SSD": [
        "ide-hd,bus=ide.1,serial=SATASSD,model=Samsung SSD 870 EVO 1TB,ver=SVT02B6Q,rotation_rate=1"
    ],
    "HDDWT": [
        "ide-hd,bus=ide.2,serial=SATAHDDWT,model=ST4000NM0035-1V4107,rotation_rate=7200,"
        "write-cache=off"
    ],
    "VSCSI": ["scsi-hd,bus=vscsi.0,serial=VSCSI"],
    "RAID": ["scsi-hd,bus=megasas.0,serial=MEGARAID,vendor=DELL,product=PERC H730P Mini"],
    "SAS": [
        "scsi-hd,bus=mptsas.0,serial=SASHDD,vendor=SEAGATE,product=ST600MP0006,"
        "rotation_rate=15000,wwn=0x5000c50012345678"
    ],
    "VIRTIO": ["virtio-blk-pci,serial=VIRTIOBLK"],
    "USB": ["usb-storage,bus=xhci.0,serial=USBDISK"],
}

DISKS = {
    **TWELVE,
    "RAIDWT": ["scsi-hd,bus=megasas.0,serial=PERCWT,vendor=DELL,product=PERC H740,write-cache=off"],
    "SASSSD": [
        "scsi-hd,bus=mptsas.0,serial=SASSSD,vendor=SAMSUNG,product=MZILT960HBHQ,rotation_rate=1,"
        "wwn=0x5002538b00000001"
    ],
    # One disk with a port on each of two controllers.
    "DUAL": [f"scsi-hd,bus=mptsas.0,{DUAL}", f"scsi-hd,bus=mptsas2.0,{DUAL}"],
}

# Each disk has a size of its own, which is the one trait that every driver reports.
SIZES = {name: (2048 + 64 * index) * MB for index, name in enumerate(DISKS)}
