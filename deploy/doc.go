// Package deploy holds the Compose deployment and the systemd units. Its tests run a cluster with
// each part in a process of its own, as docs/deployment.md sets one up.
package deploy
