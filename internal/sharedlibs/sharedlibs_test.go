package sharedlibs

import (
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// recipe builds programs that need libouter, which needs libinner. Each library is in two folders.
const recipe = `
mkdir a b bin foreign
echo 'int inner(void) { return 0; }' >inner.c
echo 'int inner(void); int outer(void) { return inner(); }' >outer.c
echo 'int outer(void); int main(void) { return outer(); }' >main.c
cc -fPIC -c inner.c outer.c main.c
cc -shared -Wl,-soname,libinner.so.1 -o a/libinner.so.1.2 inner.o
ln -s libinner.so.1.2 a/libinner.so.1
cc -shared -o a/libouter.so outer.o a/libinner.so.1
cp -L a/libinner.so.1 a/libouter.so b/
link() { name=$1; shift; cc -o "bin/$name" main.o -Wl,-rpath-link,a "$@"; }
link plain -La -louter
link rpath -La -louter -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../a'
link runpath -La -louter -Wl,--enable-new-dtags,-rpath,'/nowhere:${ORIGIN}/../a'
link by-path "$PWD/a/libouter.so"
ln -s bin/rpath linked
printf '#!/bin/sh\n' >script
mkfifo fifo
`

func build(t *testing.T) string {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler")
	}
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if out, err := exec.Command("sh", "-ec", recipe).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func write(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o755); err != nil {
		t.Fatal(err)
	}
}

// loaded asks the real loader.
func loaded(t *testing.T, program, libraryPath string) (libraries []Library) {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Env = []string{"LD_TRACE_LOADED_OBJECTS=1", "LD_LIBRARY_PATH=" + libraryPath}
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(?m)^\t([^/\s]+) => (\S+)`).FindAllStringSubmatch(string(out), -1) {
		library := Library{Name: match[1]}
		if match[2] != "not" {
			library.Path, _ = settle(match[2])
		}
		libraries = append(libraries, library)
	}
	return libraries
}

func TestFind(t *testing.T) {
	dir := build(t)
	foreign := read(t, "a/libouter.so")
	binary.NativeEndian.PutUint16(foreign[18:], uint16(elf.EM_S390))
	write(t, "foreign/libouter.so", foreign)
	system, _ := ParseFolders(SystemFolders)

	for _, c := range []struct{ name, program, libraryPath, want string }{
		{"LD_LIBRARY_PATH in order", "bin/plain", "/nowhere;b:a", "b/libouter.so b/libinner.so.1"},
		{"$ORIGIN in LD_LIBRARY_PATH", "bin/plain", "$ORIGIN/../a", "a/libouter.so a/libinner.so.1"},
		{"a missing library", "bin/plain", "", "missing:libouter.so"},
		{"another machine's is passed over", "bin/plain", "foreign:a", "a/libouter.so a/libinner.so.1"},
		{"RPATH comes first and is inherited", "bin/rpath", "b", "a/libouter.so a/libinner.so.1"},
		{"$ORIGIN is where a link leads", "./linked", "", "a/libouter.so a/libinner.so.1"},
		{"RUNPATH is not inherited", "bin/runpath", "", "a/libouter.so missing:libinner.so.1"},
		{"RUNPATH comes last", "bin/runpath", "b", "b/libouter.so b/libinner.so.1"},
		{"one named by a path is only followed", "bin/by-path", "b", "b/libinner.so.1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			all, err := Find(c.program, c.libraryPath)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(loaded(t, c.program, c.libraryPath), all); diff != "" {
				t.Errorf("-loader +Find:\n%s", diff)
			}
			var got []string
			for _, l := range Outside(all, system) {
				if l.Path == "" {
					l.Path = "missing:" + l.Name
				}
				got = append(got, strings.TrimPrefix(l.Path, dir+"/"))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("got %v, want %s", got, c.want)
			}
		})
	}
}

func TestOtherFilesNeedNothing(t *testing.T) {
	build(t)
	for _, path := range []string{"script", "fifo", "main.o"} {
		if found, err := Find(path, ""); err != nil || len(found) > 0 {
			t.Errorf("%s: got %v, %v", path, found, err)
		}
	}
}

func TestDamageIsAnErrorAndNeverACrash(t *testing.T) {
	build(t)
	whole := read(t, "bin/rpath")
	write(t, "bin/damaged", whole[:100])
	if _, err := Find("bin/damaged", ""); err == nil || !strings.Contains(err.Error(), "bin/damaged is a damaged ELF file") {
		t.Errorf("got %v", err)
	}
	random := rand.New(rand.NewPCG(4, 4))
	for range 200 {
		data := slices.Clone(whole)
		for range 40 {
			data[random.IntN(len(data))] = byte(random.Uint32())
		}
		write(t, "bin/damaged", data)
		if found, err := Find("bin/damaged", ""); err != nil && found != nil {
			t.Errorf("got %v with %v", found, err)
		}
	}
}

func TestCacheIsReadAsLdconfigLists(t *testing.T) {
	listing, err := exec.Command("/sbin/ldconfig", "-p").Output()
	if err != nil {
		t.Skip("needs glibc's ldconfig")
	}
	data := read(t, "/etc/ld.so.cache")
	cache := parseCache(data)
	entries := regexp.MustCompile(`(?m)^\t(\S+) \(([^)]*)\) => (.*)$`).FindAllStringSubmatch(string(listing), -1)
	if len(entries) == 0 {
		t.Fatalf("ldconfig lists nothing: %s", listing)
	}
	for _, entry := range entries {
		if plain := !strings.Contains(entry[2], "hwcap"); slices.Contains(cache[entry[1]], entry[3]) != plain {
			t.Errorf("%s: got %v", entry[0], cache[entry[1]])
		}
	}
	for size := range 200 {
		if cut := parseCache(data[:size]); len(cut) > size/24 {
			t.Errorf("%d bytes gave %d names", size, len(cut))
		}
	}
}

func TestFolders(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	folders, err := ParseFolders("/nowhere," + dir + "/")
	kept := Outside([]Library{{"a", dir + "/sub/a"}, {"b", dir + "2/b"}}, folders)
	if err != nil || len(kept) != 1 || kept[0].Name != "b" {
		t.Errorf("got %v, %v", kept, err)
	}
	if folders, err := ParseFolders("NONE"); folders != nil || err != nil {
		t.Errorf("NONE gave %v, %v", folders, err)
	}
	if _, err := ParseFolders("/lib,lib64"); err == nil {
		t.Error("a relative path was accepted")
	}
}
