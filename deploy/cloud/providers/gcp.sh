# shellcheck shell=bash
# Compute Engine instances, from the instance template GCP_TEMPLATE. Each is named after its node.
instances() { gcloud compute instances "$@" --project="${GCP_PROJECT:?}" --quiet; }

instance_of() { instances list --zones="${GCP_ZONE:?}" --filter="name~^$1\$" --format='value(name)'; }

start_node() {
	local found boot
	found=$(instance_of "$1")
	[[ -z $found ]] || return 0
	boot=$(boot_script "$1")
	instances create "$1" --zone="$GCP_ZONE" --source-instance-template="${GCP_TEMPLATE:?}" --metadata-from-file="startup-script=$boot" >/dev/null
}

stop_node() {
	local found
	found=$(instance_of "$1")
	[[ -z $found ]] || instances delete "$1" --zone="$GCP_ZONE"
}
