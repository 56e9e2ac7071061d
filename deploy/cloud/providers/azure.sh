# shellcheck shell=bash
# Azure virtual machines, from the image AZURE_IMAGE. Each is named after its node, and takes its disk and network card with it.
vm() { az vm "$@" --resource-group "${AZURE_GROUP:?}" --only-show-errors; }

machine_of() { vm list --query "[?name=='$1'].name" --output tsv; }

start_node() {
	local found boot
	found=$(machine_of "$1")
	[[ -z $found ]] || return 0
	boot=$(boot_script "$1")
	vm create --name "$1" --image "${AZURE_IMAGE:?}" --size "${AZURE_SIZE:?}" --subnet "${AZURE_SUBNET:?}" --public-ip-address '' --nsg '' \
		--admin-username sluice --ssh-key-values "${AZURE_SSH_KEY:?}" --custom-data "$boot" \
		--os-disk-delete-option Delete --nic-delete-option Delete --output none
}

stop_node() {
	local found
	found=$(machine_of "$1")
	[[ -z $found ]] || vm delete --name "$1" --yes
}
