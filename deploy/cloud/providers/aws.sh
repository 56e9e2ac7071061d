# shellcheck shell=bash
# EC2 instances, from the launch template AWS_LAUNCH_TEMPLATE. Tags say which node each is.
ec2() { aws ec2 "$@" --region "${AWS_REGION:?}" --output text; }

instances_of() {
	ec2 describe-instances --query 'Reservations[].Instances[].InstanceId' --filters \
		"Name=tag:sluice-cluster,Values=$SLURM_CLUSTER_NAME" "Name=tag:Name,Values=$1" \
		Name=instance-state-name,Values=pending,running,stopping,stopped
}

start_node() {
	local found boot
	found=$(instances_of "$1")
	[[ -z $found ]] || return 0
	boot=$(boot_script "$1")
	ec2 run-instances --launch-template "LaunchTemplateName=${AWS_LAUNCH_TEMPLATE:?}" --count 1 --user-data "file://$boot" \
		--tag-specifications "ResourceType=instance,Tags=[{Key=Name,Value=$1},{Key=sluice-cluster,Value=$SLURM_CLUSTER_NAME}]" >/dev/null
}

stop_node() {
	local found ids
	found=$(instances_of "$1")
	read -ra ids <<<"$found"
	((${#ids[@]} == 0)) || ec2 terminate-instances --instance-ids "${ids[@]}" >/dev/null
}
