package events

// PayloadsSealed is submission's promise that no later job refers to a batch of payloads below the
// given one. Such a batch may then expire as soon as its jobs have gone.
type PayloadsSealed struct {
	Below uint64 `json:"below"`
}

// Restored is the first event after a restore from a backup. Whatever the log had after the backup
// is lost, though agents and users may remember it. The restore writes it in submission's name.
type Restored struct {
	// NextJobID skips the ids that may have been given out since the backup.
	NextJobID uint64 `json:"next_job_id"`
}

// Version is the newest version of the log that this release understands. It rises with any change
// that an earlier release would fold wrongly and not notice, such as a field that must not be ignored.
const Version = 1

// VersionStarted says that the frames from here on may use a version's formats, and are folded by its
// rules. Scheduling writes it. A release that does not know the version cannot decode it, and so stops.
type VersionStarted struct {
	Version int `json:"version"`
}
