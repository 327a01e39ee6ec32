# shellcheck shell=bash disable=SC2034,SC2154 # ./dev sets `top`, and uses the lists
# What each task of ./dev needs, and how to install it.

for_building=(gcc libc6-dev meson ninja-build pkg-config scdoc
  libmount-dev libcap-ng-dev libsystemd-dev libseccomp-dev libjansson-dev libmd-dev libdw-dev)
for_testing=(check python3-pytest python3-pytest-xdist git make less procps xvfb x11-utils zsh fish
  dbus-daemon strace bindfs fuse3 uidmap fakeroot gdb sudo bats python3-xlib iproute2
  acl xz-utils golang-go openssh-client)
for_testing+=(cmark-gfm cargo g++ libgtest-dev default-jdk-headless junit5 junit4)
for_testing+=(ruby ruby-minitest cmake perl)
for_roots=(mmdebstrap debian-archive-keyring)
for_guests=(qemu-system-x86 e2fsprogs "${for_roots[@]}")
for_packaging=(debhelper dpkg-dev build-essential fakeroot git)
for_linting=(check clang-format clang-tidy shellcheck black flake8 mypy git rubocop)
for_linting_from_npm=(eslint@9 prettier@3)

for_all=(postgresql clang ruby-rspec ruby-test-unit
  golang-github-burntsushi-xgb-dev automake rbenv)
for_all_from_npm=(mocha@10 jest@29 vitest@2 ts-jest@29)
newest_runners=(mocha@12 jest@30 vitest@5 ava@8 tsx@4)
for_all_from_conda=(cargo-nextest cmake)
for_all_versions_from_conda=(openjdk=11 openjdk=21 openjdk=25 rust=1.96)
for_all_versions_from_conda+=(go-nocgo={1.20,1.21,1.23,1.26} nodejs={18,26} ruby={3.2,3.3,3.4,4.0})
for_all_pythons_from_conda=(python={3.9,3.10,3.12,3.13,3.14,3.15} python-freethreading=3.14)

# The tools that the presets are tried against.
for_all+=(chromium chromium-driver firefox-esr python3-selenium python3-pytest-cov python3-nose2
  python3-hypothesis python3-matplotlib python3-venv tox mypy libjna-java ant ant-optional
  maven libmaven-compiler-plugin-java libmaven-resources-plugin-java libsurefire-java gradle
  ruby-bundler rake ccache tmux)
for_all_from_npm+=(jasmine@5 ava@6 c8@10 nyc@17 yarn@1 pnpm@9 bun@1 deno@2 typescript@5 tsx@4
  ts-node@10 jiti@2 @babel/core@7 @babel/register@7 webpack@5 webpack-cli@6 eslint@9
  @swc/cli@0 @swc/core@1 nx@24 turbo@2 @playwright/test@1 puppeteer-core@24 karma@6
  karma-jasmine@5 karma-chrome-launcher@3)
for_all_from_conda+=(uv gradle dotnet-sdk)
newer_package_managers=(@yarnpkg/cli-dist@4 pnpm@12)

for_testing_a_release=(bubblewrap busybox-static python3-venv python3-yaml qemu-system-arm cpio curl)
for_testing_a_release_from_conda=(actionlint)

# What is not from Debian goes here, where the tests' ordinary user can reach it.
test_tools=/opt/nsrun-test-tools

# Tasks that run side by side take turns to install.
in_turn() {
  {
    flock 9
    "$@" 9<&-
  } </dev/null >&2 9<"$top/dev"
}

apt_install() {
  # One broken source need not keep the others from serving.
  as_root apt-get -qq update || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "$@" >/dev/null
}

need() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    return
  fi
  for package in "$@"; do
    if [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  if [ "${#missing[@]}" -gt 0 ]; then
    echo "dev: installing ${missing[*]}" >&2
    in_turn apt_install "${missing[@]}"
  fi
}

# Node.js from elsewhere brings its own npm, and conflicts with Debian's.
need_npm() {
  command -v npm >/dev/null || need nodejs npm
}

make_test_tools() {
  [ -w "$test_tools" ] || as_root install -d -o "$(id -u)" -m 755 "$test_tools"
}

# `need_from_npm FOLDER PACKAGE...`. Two versions of one program need two folders.
need_from_npm() {
  local prefix=$test_tools/$1
  shift
  need_npm
  if [ "$(cat "$prefix/from-npm" 2>/dev/null)" != "$*" ]; then
    echo "dev: installing $* in $prefix" >&2
    make_test_tools
    (umask 022 && in_turn quietly npm install --prefix "$prefix" --no-audit --no-fund "$@")
    echo "$*" >"$prefix/from-npm"
  fi
}

# Without an installer, the tests that need a package say so.
need_from_conda() {
  local package
  for package in "$@"; do
    conda_install "$test_tools/conda" "$package"
  done
}

# Each NAME=VERSION gets a directory NAME-VERSION of its own.
need_versions_from_conda() {
  local package
  for package in "$@"; do
    conda_install "$test_tools/${package/=/-}" "$package"
  done
}

# The same, each with pytest and the plugins that it is tried with.
need_pythons_from_conda() {
  local python_version package
  for python_version in "$@"; do
    for package in "$python_version" pytest-xdist pytest-asyncio anyio; do
      conda_install "$test_tools/${python_version/=/-}" "$package"
    done
  done
}

conda_install() {
  local prefix=$1 package=$2 action=create installer
  installer=$(command -v micromamba mamba conda | head -n 1) || true
  if compgen -G "$prefix/conda-meta/${package%=*}-[0-9]*.json" >/dev/null; then
    return
  elif [ -z "$installer" ]; then
    echo "dev: $package comes from conda-forge; install micromamba to get it" >&2
    return
  fi
  echo "dev: installing $package in $test_tools" >&2
  make_test_tools
  [ ! -d "$prefix/conda-meta" ] || action=install
  (umask 022 && in_turn quietly "$installer" "$action" --yes --prefix "$prefix" \
    --override-channels -c conda-forge "$package")
}
