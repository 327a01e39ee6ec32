project('nsrun', 'c',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=0.56',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized', 'b_pie=true'],
)

cc = meson.get_compiler('c')

# Not in /etc/apparmor.d: it lifts a restriction, and AppArmor 3 would fail on it at boot.
apparmor_dir = get_option('prefix') / get_option('datadir') / 'apparmor/extra-profiles'

add_project_arguments(
  '-DNSRUN_APPARMOR_PROFILE="@0@"'.format(apparmor_dir / 'nsrun'),
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DNSRUN_VERSION="@0@"'.format(meson.project_version()),
  cc.get_supported_arguments(
    '-Wconversion', '-Wformat=2', '-Wmissing-prototypes', '-Wold-style-definition', '-Wshadow',
    '-Wstrict-prototypes', '-Wundef', '-Wvla', '-Wwrite-strings',
    '-Wno-missing-field-initializers',
    '-fcf-protection', '-fstack-clash-protection', '-fstack-protector-strong',
  ),
  language: 'c',
)
if get_option('optimization') != '0' and get_option('b_sanitize') == 'none'
  # Some compilers and packagers set a level already.
  if cc.get_define('_FORTIFY_SOURCE', args: ['-O2']) == ''
    add_project_arguments('-D_FORTIFY_SOURCE=2', language: 'c')
  endif
endif
add_project_link_arguments(
  cc.get_supported_link_arguments('-Wl,-z,relro', '-Wl,-z,now', '-Wl,-z,noexecstack'),
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

# packaging/static prepares the archives, and tells the linker where they are.
static_link = []
if get_option('static')
  add_project_arguments('-DNSRUN_STATIC', language: 'c')
  static_link = [
    '-static-pie', '-Wl,--gc-sections',
    '-lmount', '-lblkid', '-lcap-ng', '-lsystemd', '-lcap', '-lseccomp', '-ljansson', '-lmd',
    '-ldw', '-lelf', '-lzstd', '-lz', '-lm',
  ]
endif

# Headers only: base/library.h loads each of these when a run needs it.
dependencies = [dependency('threads'), cc.find_library('dl', required: false)]
foreach name : ['mount', 'libcap-ng', 'libsystemd', 'libseccomp', 'jansson', 'libmd', 'libdw']
  dependencies += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach

top = include_directories('.')
sources = []
foreach directory : ['base', 'cgroup', 'ns', 'src']
  subdir(directory)
endforeach

# Linked whole, so that two functions of one name are an error and not a silent choice.
core = declare_dependency(
  link_whole: static_library('core', sources, dependencies: dependencies),
  include_directories: top,
  dependencies: dependencies,
  link_args: static_link,
)
nsrun = executable('nsrun', 'src/main.c', dependencies: core, install: true,
                   link_args: get_option('static') ? '-Wl,-Map=nsrun.map' : [])
if get_option('static')
  # The tests preload the tripwire into nsrun. A static binary must be linked with it instead.
  executable('nsrun-tripwire', 'src/main.c', 'tests/helpers/tripwire.c', dependencies: core)
endif

paths = {'BINDIR': get_option('prefix') / get_option('bindir')}
foreach directory : ['data', 'man', 'units', 'tests']
  subdir(directory)
endforeach
