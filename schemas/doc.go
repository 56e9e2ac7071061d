// Package schemas holds Sluice's public contracts. The JSON Schemas in json/ are generated from the
// types in api/.
package schemas

//go:generate go run ./internal/jsongen
