package daemon

// headroomBytes is counted as live by the collector, which therefore lets a small heap grow by as much
// between collections. It is never touched, so it takes no memory itself.
const headroomBytes = 48 << 20

// headroom keeps services with little state from collecting dozens of times a second under load.
func headroom() []byte { return make([]byte, headroomBytes) }
