package slurmconf

import "github.com/sluice-hpc/sluice/internal/sharedlibs"

// broadcastKeys give the defaults of sbcast and srun --bcast.
func broadcastKeys() []key {
	return []key{
		openListOf("BcastParameters",
			[]key{
				honoured("DestDir", "Where a broadcast file goes unless its path is absolute",
					to(folder, func(t *target, v string) { t.cfg.Broadcast.DestDir = v })),
				honoured("Compression", "Anything but `none` compresses broadcasts by default, always with LZ4",
					to(word("lz4", "zlib", "zstd", "none"), func(t *target, v string) { t.cfg.Broadcast.Compress = v != "none" })),
				honoured("send_libs", "Send a program's shared libraries with it by default",
					bare(func(t *target) { t.cfg.Broadcast.SendLibs = true })),
			}).formerly("SbcastParameters"),
		honoured("BcastExclude", "The folders whose libraries are never sent, or `none`",
			to(sharedlibs.ParseFolders, func(t *target, v []string) { t.cfg.Broadcast.Exclude = v })).byDefault(sharedlibs.SystemFolders),
	}
}
