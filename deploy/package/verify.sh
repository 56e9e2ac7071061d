#!/usr/bin/env bash
# Installs Sluice outside the checkout, and runs the README's tour there.
#
#   deploy/package/verify.sh [WAY...]     default: tarball deb go
#
#   tarball  unpacks the tarball from bin/dist, or from $DIST
#   deb      unpacks the Debian package, and checks that no installed package has any of its files
#   dpkg     really installs that package, and purges it afterwards; needs root
#   go       runs "go install" on the last commit, with this repository standing in for its URL
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

readonly repo=$PWD package=sluice-hpc
dist=$(realpath -m "${DIST:-bin/dist}")
module=$(go list -m)
scratch=$(mktemp -d)
installed=''
clean_up() {
	[[ -z $installed ]] || dpkg --purge "$package"
	rm -rf "$scratch"
}
trap clean_up EXIT
chmod 755 "$scratch"

fail() {
	echo "verify: $*" >&2
	exit 1
}

# built prints the one file that has the ending.
built() {
	local files=("$dist"/sluice*"$1")
	[[ ${#files[@]} == 1 && -f ${files[0]} ]] || fail "$dist must have one $1 file; run \"task package\""
	echo "${files[0]}"
}

# tour runs its arguments. The tour itself succeeds without an engine, so look for sacct's lines too.
tour() {
	local out
	out=$("$@" 2>&1) || fail "the tour failed: $out"
	grep 'There are 78498 primes' <<<"$out" || fail "the jobs did not run: $out"
	grep -E ' total +COMPLETED' <<<"$out" || fail "sacct does not have the jobs: $out"
}

# check_prefix uses an installation as a new user does, who has no cached engine and cannot fetch one.
check_prefix() {
	local prefix=$1 home names=$1/lib/sluice as=()
	home=$(mktemp -d "$scratch/home.XXX")
	ln -s /bin/false "$home/npm"
	if ((EUID == 0)); then
		chown nobody "$home"
		as=(setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups)
	fi
	as+=(env -i -C "$home" "HOME=$home" "PATH=$home:$names/bin:$prefix/bin:/usr/bin:/bin")
	tour "${as[@]}" sluiced up -- "$prefix/share/doc/$package/docs/examples/tour.sh"
	[[ $("${as[@]}" sbatch --help) == "$("${as[@]}" sluice sbatch --help)" ]] || fail "sbatch is not Sluice's"
	if command -v man >/dev/null; then
		[[ $("${as[@]}" man -w sbatch) == "$prefix"/* && $("${as[@]}" man sbatch) == SLUICE-SBATCH* ]] || fail "man sbatch is not Sluice's"
	fi
	[[ -z $(find "$names" -xtype l) ]] || fail "$names has broken links"
	bash -n "$names/share/bash-completion/completions/sbatch"
	grep -q 'Apache License' "$prefix/share/doc/$package/copyright" || fail "the licence is missing"
	[[ -s $prefix/share/doc/$package/licenses/engine.txt ]] || fail "the engine's licences are missing"
}

way_tarball() {
	local tarball
	tarball=$(built .tar.gz)
	mkdir -m 755 "$scratch/tarball"
	tar -xzf "$tarball" -C "$scratch/tarball" --strip-components=1
	check_prefix "$scratch/tarball"
}

way_deb() {
	local deb shared
	deb=$(built .deb)
	dpkg-deb --extract "$deb" "$scratch/deb"
	# dpkg-query fails when a file belongs to no package, which is what we hope for.
	shared=$(find "$scratch/deb" ! -type d -printf '/%P\0' | xargs -0 dpkg-query --search 2>/dev/null | grep -v "^$package:" || true)
	[[ -z $shared ]] || fail "other packages have these files: $shared"
	check_prefix "$scratch/deb/usr"
}

way_dpkg() {
	local deb
	deb=$(built .deb)
	((EUID == 0)) || fail "installing needs root"
	[[ ! -e /usr/bin/sluiced ]] || fail "Sluice is installed here, and this would remove it"
	installed=yes
	dpkg --install "$deb"
	check_prefix /usr
	if command -v systemd-analyze >/dev/null; then
		systemd-analyze verify /usr/lib/systemd/system/sluice-*.service
	fi
	dpkg --purge "$package"
	installed=''
	[[ ! -e /usr/lib/sluice ]] || fail "purging left /usr/lib/sluice behind"
}

way_go() {
	local commit modules go
	commit=$(git rev-parse HEAD) modules=$(go env GOMODCACHE)
	go mod download
	git init -q --bare -b main "$scratch/sluice.git"
	git push -q "$scratch/sluice.git" "$commit:refs/heads/main"
	# Other modules come from this machine's cache, and git may only read files, so nothing is asked of the network.
	go=(env -C "$scratch" GOBIN="$scratch/go" GOMODCACHE="$scratch/modules" GOFLAGS='-modcacherw -trimpath'
		GOPROXY="file://$modules/cache/download" GONOPROXY="$module" GOSUMDB=off GIT_ALLOW_PROTOCOL=file
		GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/sluice.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" go)
	CGO_ENABLED=0 "${go[@]}" install "$module/tools/sluice@latest"
	"${go[@]}" install "$module/tools/sluiced@latest"
	"$scratch/go/sluice" version
	cp "$repo/docs/examples/tour.sh" "$scratch/"
	tour env -C "$scratch" "$scratch/go/sluiced" up --state "$scratch/state" -- ./tour.sh
}

(($#)) || set -- tarball deb go
for way; do
	declare -F "way_$way" >/dev/null || fail "usage: verify.sh [tarball|deb|dpkg|go]..."
	echo "== $way"
	"way_$way"
done
echo "The tour ran from: $*"
