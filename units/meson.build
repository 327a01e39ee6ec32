units = files('nsrun.slice', 'nsrun-gc.timer')
foreach name : ['nsrun@.service', 'nsrun-gc.service']
  units += configure_file(input: name + '.in', output: '@BASENAME@', configuration: paths)
endforeach

# Beneath ~/.local, a user manager looks only in share/.
user_parent = get_option('prefix').startswith('/usr') ? 'lib' : get_option('datadir')
install_data(units, install_dir: 'lib/systemd/system')
install_data(units, install_dir: user_parent / 'systemd/user')
