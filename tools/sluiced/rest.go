package main

import (
	"github.com/sluice-hpc/sluice/internal/front"
	"github.com/sluice-hpc/sluice/internal/getopt"
)

func restOptions(address *front.Address, byDefault string) getopt.Table {
	return getopt.Table{
		{Long: "rest", Arg: "[host:]port", Help: "serve the REST API and the workbench there (default: " + byDefault + ")", Set: getopt.String(&address.Listen)},
		{Long: "rest-cert", Arg: "file", Help: "with this certificate for TLS, which is read again when it changes", Set: getopt.String(&address.Certificate)},
		{Long: "rest-key", Arg: "file", Help: "and this key", Set: getopt.String(&address.Key)},
		{Long: "rest-plain", Help: "or without TLS beyond loopback, behind a proxy that has it", Set: getopt.Flag(&address.Plain)},
		{Long: "rest-url", Arg: "url", Help: "the address that users are given, if that is another", Set: getopt.String(&address.URL)},
	}
}
