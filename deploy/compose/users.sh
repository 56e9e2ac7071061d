#!/bin/sh
# Adds the cluster's users to the image, so that every container knows them by the same numbers.
set -eu

id=1000
for name in alice bob; do
	id=$((id + 1))
	echo "$name:x:$id:$id::/home/$name:/bin/bash" >>/etc/passwd
	echo "$name:x:$id:" >>/etc/group
done

# A login shell sets a PATH of its own.
mkdir -p /etc/profile.d
ln -s /var/lib/sluice/env.sh /etc/profile.d/sluice.sh
