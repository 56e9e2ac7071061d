// Command package builds Sluice's tarball and Debian package. Run it at the top of the repository:
//
//	go run ./deploy/package [-out DIR]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

func main() {
	out := flag.String("out", "bin/dist", "the folder for the packages")
	flag.Parse()
	log.SetFlags(0)
	log.SetPrefix("package: ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *out)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out string) (err error) {
	scratch, err := os.MkdirTemp("", "sluice-package-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	r, err := gather(ctx, scratch)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	return errors.Join(
		create(filepath.Join(out, r.tarballName()), r.writeTarball),
		create(filepath.Join(out, r.debName()), r.writeDeb))
}

// create writes a file whole or not at all, and prints its path.
func create(path string, write func(*os.File) error) error {
	file, err := os.Create(path + ".partial")
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	fmt.Println(path)
	return os.Rename(file.Name(), path)
}
