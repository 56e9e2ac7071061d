// Command jsongen writes a JSON Schema for each message of package api. Run it from schemas/.
package main

import (
	"log"
	"os"
	"path/filepath"
)

const (
	sourceDir = "api"
	outputDir = "json"
)

func main() {
	files, err := generate()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(outputDir, name), text, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
