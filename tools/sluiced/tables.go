//go:build tables

package main

import (
	"encoding/gob"
	"log"
	"os"

	"github.com/sluice-hpc/sluice/deploy/package/pages"
)

// Nothing can import a main package, so this build hands the verbs' tables to deploy/package.
func init() {
	if err := gob.NewEncoder(os.Stdout).Encode(pages.Describe(verbs())); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}
