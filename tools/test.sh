# shellcheck shell=bash disable=SC2154 # ./dev and packages.sh set the variables
# ./dev test and ./dev sanitize. docs/testing.md says what each part runs.

# The longest come first.
usual_parts=(bookworm host)
all_parts=(bookworm bullseye release trixie host threads)

pytest_as_root() {
  local build=$1
  as_root env NSRUN_TEST_BUILD="$top/$build" NSRUN_TEST_ALL="${all:-}" CI="${CI:-}" \
    PATH="$PATH" ASAN_OPTIONS="${ASAN_OPTIONS:-}" UBSAN_OPTIONS="${UBSAN_OPTIONS:-}" \
    TSAN_OPTIONS="${TSAN_OPTIONS:-}" "$python" -B -m pytest -q "${@:2}"
}

test_on_host() {
  meson test -C "$1" --print-errorlogs
  pytest_as_root "$1" --numprocesses=4 tests/blackbox "${@:2}"
}

# Fails in CI, where nothing may be skipped.
skip_guest() {
  echo "dev: SKIPPED the $1 guest: $2" >&2
  [ -z "${CI:-}" ]
}

in_guest() {
  local suite=$1
  if [ "$(uname -m)" != x86_64 ]; then
    skip_guest "$suite" "it is built for x86_64"
  elif ! as_root unshare --mount true; then
    skip_guest "$suite" "building it needs root with mount namespaces"
  else
    need "${for_guests[@]}"
    as_root tests/guest/guest prepare "$suite"
    tests/guest/guest run "$@"
  fi
}

# At full size, a payload alone can need over a minute under emulation, as for a million files.
test_in_guest() {
  in_guest "$1" env CI="${CI:-}" ${all:+NSRUN_TEST_ALL=1 NSRUN_TEST_PATIENCE=300} \
    python3 -B -m pytest -q --color=no tests/blackbox --place "${@:2}"
}

part_host() {
  need "${for_testing[@]}"
  need_npm
  if [ -n "${all:-}" ]; then
    need "${for_all[@]}" "lib$(basename "$(realpath "$python")")-testsuite"
    need_from_npm . "${for_all_from_npm[@]}"
    need_from_npm package-managers "${newer_package_managers[@]}"
    need_from_conda "${for_all_from_conda[@]}"
    need_versions_from_conda "${for_all_versions_from_conda[@]}"
    # npm leaves out the native parts of a package that asks for a newer Node.js.
    PATH=$test_tools/nodejs-26/bin:$PATH need_from_npm newest-runners "${newest_runners[@]}"
    need_pythons_from_conda "${for_all_pythons_from_conda[@]}"
  fi
  build build-test -Dtests=true -Dwerror=true
  test_on_host build-test
}

part_bookworm() {
  if [ -n "${all:-}" ]; then
    task_package
    GUEST_FILES=$top/build-package test_in_guest bookworm guest
  else
    test_in_guest bookworm guest --few-modes
  fi
}

part_trixie() {
  all='' test_in_guest trixie guest
}

# Only here do the other containments meet a kernel without cgroup.kill.
part_bullseye() {
  all='' test_in_guest bullseye guest-all
}

part_release() {
  need "${for_testing[@]}" "${for_testing_a_release[@]}"
  need_npm
  need_from_conda "${for_testing_a_release_from_conda[@]}"
  task_release
  build build-test -Dtests=true -Dwerror=true
  # The usual build, with the static binary in the place of nsrun.
  rm -rf build-static
  cp -rs "$top/build-test" build-static
  ln -sf "$top/dist/nsrun-x86_64" build-static/nsrun
  ln -s "$top/build-release/x86_64/nsrun-tripwire" build-static/tests/helpers
  local status=0
  pytest_as_root build-static --numprocesses=3 --dist=loadfile -o pythonpath=tests/blackbox \
    tests/release || status=$?
  all='' pytest_as_root build-static --numprocesses=4 tests/blackbox
  return "$status"
}

# The tests of the two options that start threads, under ThreadSanitizer.
part_threads() {
  need "${for_testing[@]}"
  # The sanitizer takes clone(2) for a fork, which corrupts its locks if memory is shared. It does
  # not know glibc's other name for that function.
  build build-threads -Dtests=true -Db_sanitize=thread -Doptimization=1 -Dc_args=-Dclone=__clone
  # An errand closes its copies of the threads' descriptors, and the sanitizer does not see the clone.
  # The authority closes the threads' descriptors on purpose, just before it exits.
  make_test_tools
  (umask 022 && printf 'race:%s\n' close_streams fd_close_all_but >"$test_tools/threads.supp")
  export TSAN_OPTIONS=halt_on_error=1:abort_on_error=1:atexit_sleep_ms=0:report_thread_leaks=0
  TSAN_OPTIONS+=:suppressions=$test_tools/threads.supp
  all='' pytest_as_root build-threads --numprocesses=2 -m 'not slow' \
    tests/blackbox/test_{blame,blame_outside,runtime_scripts,until_and_pin}.py
}

# Runs each part as a ./dev of its own, one for each core, and prints its output when it ends.
side_by_side() {
  local part failed=()
  mkdir -p build-logs
  echo "dev: running $*; follow them in build-logs/"
  for part in "$@"; do
    while [ "$(jobs -pr | wc -l)" -ge "$(nproc)" ]; do
      wait -n || true
    done
    rm -f "build-logs/$part.passed"
    run_logged "$part" &
  done
  wait
  for part in "$@"; do
    [ -e "build-logs/$part.passed" ] || failed+=("$part")
  done
  if [ "${#failed[@]}" -gt 0 ]; then
    echo "dev: FAILED: ${failed[*]}" >&2
    return 1
  fi
  echo "dev: all parts passed"
}

run_logged() {
  local part=$1 start=$SECONDS
  # A shell starts a background job with INT and QUIT ignored. Ctrl-C must end these too.
  if env --default-signal=INT,QUIT "$top/dev" test ${all:+--all} "$part" \
    >"build-logs/$part.log" 2>&1; then
    touch "build-logs/$part.passed"
  fi
  printf '\n=== %s, %d s\n%s\n' "$part" $((SECONDS - start)) "$(<"build-logs/$part.log")"
}

task_test() {
  local part parts=("${usual_parts[@]}")
  if [ "${1:-}" = --all ]; then
    all=1
    parts=("${all_parts[@]}")
    export GUEST_TIMEOUT=${GUEST_TIMEOUT:-7200}
    shift
  fi
  for part in "$@"; do
    [[ " ${all_parts[*]} " == *" $part "* ]] || usage
  done
  [ $# = 0 ] || parts=("$@")
  if [ "${#parts[@]}" = 1 ]; then
    "part_${parts[0]}"
  else
    # Should sudo want a password, it asks now and not from the background.
    as_root true
    side_by_side "${parts[@]}"
  fi
}

task_sanitize() {
  local modes=(--few-modes)
  case $* in
    '') ;;
    --all) modes=() ;;
    *) usage ;;
  esac
  need "${for_testing[@]}"
  build build-sanitize -Dtests=true -Dwerror=true -Db_sanitize=address,undefined -Doptimization=1
  # One test preloads a library ahead of ASan's.
  export ASAN_OPTIONS=verify_asan_link_order=0:abort_on_error=1
  export UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_stacktrace=1
  test_on_host build-sanitize -m 'not slow' "${modes[@]}"
}
