#!/usr/bin/env bash
# Downloads a release, checks it, and puts it on the PATH of a job's later steps. action.yml sets the variables.
set -euo pipefail

fail() {
  echo "::error::$1" >&2
  exit 1
}

VERSION=${VERSION#v}
[[ $VERSION =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "The version must name one release, such as 0.1.0."

read -r -a names <<<"${LINK_AS//[,$'\n']/ }"
for name in ${names[@]+"${names[@]}"}; do
  [[ $name == terraform || $name == tofu ]] || fail "link-as takes only terraform and tofu."
done

format=tar.gz suffix=
case $RUNNER_OS-$RUNNER_ARCH in
  Linux-X64) target=x86_64-unknown-linux-musl ;;
  Linux-ARM64) target=aarch64-unknown-linux-musl ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  Windows-X64) target=x86_64-pc-windows-msvc format=zip suffix=.exe ;;
  *) fail "Orogen has no release for $RUNNER_OS on $RUNNER_ARCH." ;;
esac
folder=orogen-$VERSION-$target
archive=$folder.$format

url=${DOWNLOAD_URL%/}
if [[ -z $url ]]; then
  [[ -n $ACTION_REPOSITORY ]] || fail "A local copy of the action needs download-url."
  url=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/v$VERSION
fi

download() {
  # The address is not shown, since it may hold a login.
  curl --fail --silent --show-error --location --proto-redir =https --retry 3 --output "$1" --url "$url/$1" ||
    fail "$1 could not be downloaded."
}

# The same place on every run, since cached schemas are reused only under the same PATH.
mkdir -p "$RUNNER_TEMP/orogen"
cd "$RUNNER_TEMP/orogen"
download "$archive"

wanted=$SHA256
if [[ -z $wanted ]]; then
  download SHA256SUMS
  wanted=$(tr -d '\r' <SHA256SUMS | awk -v file="$archive" '$2 == file { print $1 }')
  [[ -n $wanted ]] || fail "SHA256SUMS does not list $archive."
fi
if [[ $RUNNER_OS == macOS ]]; then found=$(shasum -a 256 <"$archive"); else found=$(sha256sum <"$archive"); fi
found=${found%% *}
[[ $found == "$(tr A-F a-f <<<"$wanted")" ]] || fail "$archive has the wrong checksum: $found."

rm -rf "$folder"
if [[ $format == zip ]]; then unzip -q "$archive"; else tar -xzf "$archive"; fi
rm "$archive"
# Hard links need no privilege on Windows.
for name in ${names[@]+"${names[@]}"}; do
  ln -f "$folder/orogen$suffix" "$folder/$name$suffix"
done
"$folder/orogen" version

echo "$RUNNER_TEMP/orogen/$folder" >>"$GITHUB_PATH"
echo "OROGEN_CACHE_DIR=${OROGEN_CACHE_DIR:-$RUNNER_TEMP/orogen/cache}" >>"$GITHUB_ENV"
