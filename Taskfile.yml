# The developer's tasks, for https://taskfile.dev. "task" alone lists them.
version: "3"

tasks:
  default:
    silent: true
    cmds:
      - '{{.TASK_EXE}} --list'

  build:
    desc: Build sluice and sluiced into bin/
    cmds:
      # A static client starts sooner. The server needs cgo for the machine's user database and for NVML.
      - CGO_ENABLED=0 go build -o bin/ ./tools/sluice
      - go build -o bin/ ./tools/sluiced

  package:
    desc: Build a tarball and a Debian package into bin/dist/
    cmds:
      - rm -rf bin/dist
      - go run ./deploy/package -out bin/dist

  package:verify:
    desc: Run the tour from what package built, and from go install; name ways after --
    cmds:
      - deploy/package/verify.sh {{.CLI_ARGS}}

  test:
    desc: Run the tests; arguments after -- go to go test
    cmds:
      - go test {{.CLI_ARGS | default "./..."}}

  lint:
    desc: Run go vet, golangci-lint, shellcheck, cppcheck, and the checks of the JavaScript and the Python
    cmds:
      - .ci/run lint

  generate:
    desc: Rewrite generated code, schemas and manual pages
    cmds:
      - go generate ./...

  bench:
    desc: Run the Go benchmarks; name packages after --
    cmds:
      - go test -run '^$' -bench . -benchmem -p 1 {{.CLI_ARGS | default "./..."}}

  fuzz:
    desc: Run each fuzz target for FUZZTIME (15s); name packages after --
    cmds:
      - |
        for package in $(go list -f '{{`{{if or .TestGoFiles .XTestGoFiles}}{{.Dir}}{{end}}`}}' {{.CLI_ARGS | default "./..."}}); do
          for target in $(sed -n 's/^func \(Fuzz[A-Za-z]*\)(.*/\1/p' "$package"/*_test.go); do
            go test -run '^$' -fuzz "^$target\$" -fuzztime {{.FUZZTIME | default "15s"}} -fuzzminimizetime 1s "$package"
          done
        done

  up:
    desc: Start a cluster on this machine; arguments after -- go to sluiced up
    deps: [build]
    interactive: true
    cmds:
      - bin/sluiced up {{.CLI_ARGS}}

  scale:
    desc: Print the scale table's figures, in about 40 minutes; or after --, "tenth" and some of its parts
    deps: [build]
    cmds:
      - loadtest/scale.sh {{.CLI_ARGS}}

  sim:
    desc: Run 10,000 seeds of the fault simulation; options go after --
    cmds:
      - go run ./loadtest/sim {{.CLI_ARGS}}

  chaos:
    desc: Inject faults into a cluster in network namespaces (needs root); options go after --
    deps: [build]
    cmds:
      - go run ./loadtest/chaos {{.CLI_ARGS}}

  compose:
    desc: Run the Compose deployment in a Docker engine of its own, and kill its scheduler (needs root)
    cmds:
      - deploy/compose/test.sh

  guest:
    desc: Run the confinement tests on pure cgroup v2 under QEMU; or name PACKAGE[:PATTERN] after --
    cmds:
      - loadtest/guest/run.sh {{.CLI_ARGS | default "agent/cgroup agent/confine tools/scripttest:Scripts/confine_"}}

  clients:
    desc: Install submitit, Dask, Parsl, TorchX, Snakemake, PyTorch and HTCondor, and run each against a cluster; or name some after --
    deps: [build]
    cmds:
      - loadtest/clients/run.sh {{.CLI_ARGS}}

  ci:
    desc: Run everything that CI runs
    cmds:
      - .ci/run
