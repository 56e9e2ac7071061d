package jobspec

import (
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// Limits on single options, as in Slurm. Together they are also bound by api.MaxSpecBytes.
const (
	maxLabelBytes      = 1024
	maxConstraintBytes = 2048
	maxPathBytes       = 4096
)

const byteOrderMark = "\xef\xbb\xbf"

// CheckScript says why a batch script cannot run, or returns nil. A message may have several lines.
func CheckScript(script string, maxBytes int) *api.Error {
	var message string
	switch {
	case len(script) > maxBytes:
		return errTooLong.WithDetail("Batch script is larger than the limit of %d bytes", maxBytes)
	case script == "":
		message = "Batch script is empty!"
	case strings.HasPrefix(script, byteOrderMark):
		message = "Batch script starts with a UTF-8 byte order mark (BOM), which hides its #! line.\n" +
			"Save it as UTF-8 without a BOM."
	case strings.HasPrefix(script, "\xff\xfe"), strings.HasPrefix(script, "\xfe\xff"):
		message = "Batch script is encoded in UTF-16. Save it as UTF-8 without a BOM."
	case strings.TrimSpace(script) == "":
		message = "Batch script contains only whitespace!"
	case !strings.HasPrefix(script, "#!"):
		message = "This does not look like a batch script.  The first\n" +
			"line must start with #! followed by the path to an interpreter.\n" +
			"For instance: #!/bin/sh"
	case hasNUL(script):
		message = "The Slurm controller does not allow scripts that\ncontain a NULL character '\\0'."
	case strings.Contains(script, "\r\n"):
		message = "Batch script contains DOS line breaks (\\r\\n)\ninstead of expected UNIX line breaks (\\n)."
	default:
		return nil
	}
	return &api.Error{Code: api.CodeInvalidScript, Message: message}
}

// CheckEnv says why a job cannot be given this environment, or returns nil.
func CheckEnv(env []string) *api.Error {
	size := 0
	for i, entry := range env {
		if size += len(entry) + 1; size > api.MaxEnvBytes {
			return errTooLong.WithDetail("The environment is larger than the limit of %d bytes", api.MaxEnvBytes)
		}
		// The entry may be a secret, so the message only counts it.
		if strings.IndexByte(entry, '=') < 1 || hasNUL(entry) {
			return api.Errorf(api.CodeInvalidOption, "Environment entry %d must be NAME=value, with no NUL character", i+1)
		}
	}
	return nil
}

// checkText bounds the free text of a spec, and keeps out what no path or variable can hold.
func checkText(spec *api.JobSpec) *api.Error {
	fields := [...]struct {
		name, text string
		maxBytes   int
	}{
		{"job name", spec.Name, maxLabelBytes},
		{"account", spec.Account, maxLabelBytes},
		{"qos", spec.QOS, maxLabelBytes},
		{"wckey", spec.WCKey, maxLabelBytes},
		{"comment", spec.Comment, maxLabelBytes},
		{"admin comment", spec.AdminComment, maxLabelBytes},
		{"mail user", spec.MailUser, maxLabelBytes},
		{"submit host", spec.SubmitHost, maxLabelBytes},
		{"working directory", spec.WorkDir, maxPathBytes},
		{"input file name", spec.Input, maxPathBytes},
		{"output file name", spec.Output, maxPathBytes},
		{"error file name", spec.Error, maxPathBytes},
		{"container's path", spec.Container, maxPathBytes},
		{"command", spec.Command, api.MaxSpecBytes},
		{"submit line", spec.SubmitLine, api.MaxSpecBytes},
	}
	res := &spec.Resources
	size := len(res.Constraint) + len(res.Prefer) + len(res.Required) + len(res.Excluded) +
		len(res.GresPerJob) + len(res.GresPerNode) + len(res.GresPerSocket) + len(res.GresPerTask)
	for i := range fields {
		field := &fields[i]
		if len(field.text) > field.maxBytes {
			return errTooLong.WithDetail("The %s is longer than %d bytes", field.name, field.maxBytes)
		}
		if hasNUL(field.text) {
			return api.Errorf(api.CodeInvalidOption, "The %s contains a NUL character", field.name)
		}
		size += len(field.text)
	}
	for _, arg := range spec.Args {
		if hasNUL(arg) {
			return api.Errorf(api.CodeInvalidOption, "An argument of the script contains a NUL character")
		}
		size += len(arg) + 1
	}
	if size > api.MaxSpecBytes {
		return errTooLong.WithDetail("The job's options and arguments are larger than the limit of %d bytes", api.MaxSpecBytes)
	}
	return nil
}

func hasNUL(text string) bool { return strings.IndexByte(text, 0) >= 0 }

// clip shortens what a user wrote for quoting in a message.
func clip(text string) string {
	const maxQuotedBytes = 80
	if len(text) <= maxQuotedBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxQuotedBytes], "") + "..."
}
