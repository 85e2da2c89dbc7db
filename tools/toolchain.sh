# shellcheck shell=bash
# Builds with conda-forge's compilers, for an older glibc. Source it at the top of the checkout.

shopt -s inherit_errexit

# What is fetched, such as compilers and system trees, serves every checkout. A build belongs to one.
cache=${TALLY_DEV_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tally-dev}
# shellcheck disable=SC2034 # for the scripts that source this
builds=$PWD/build-matrix

# shellcheck disable=SC2034 # for the scripts that source this
newest_gcc=16 newest_clang=23 oldest_glibc=2.28

# The libraries that come from conda-forge, which has their latest versions. The rest are Debian's.
conda_libraries=(cli11=2.7.2 fmt=12.2.0 utfcpp=4.0.8)
debian_libraries=(libcapstone-dev libdeflate-dev libdw-dev libiberty-dev liblzma-dev libncurses-dev
  libpfm4-dev libprotozero-dev libxxhash-dev libzstd-dev libzycore-dev libzydis-dev
  nlohmann-json3-dev robin-map-dev zlib1g-dev)

fail() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints a folder of the cache that has just these conda-forge packages.
conda_prefix() {
  local prefix
  prefix=$cache/conda/$(tr -c 'a-z0-9.\n' - <<<"$*")
  if [[ ! -f $prefix/complete ]]; then
    command -v micromamba >/dev/null || fail "micromamba is missing, and is needed to install $*"
    echo "Installing $*" >&2
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
      "$@" >&2 || fail "cannot install $*"
    touch "$prefix/complete"
  fi
  echo "$prefix"
}

# Prints the folder of a compiler such as gcc-16 or clang-23, with the given glibc.
compiler_prefix() {
  case $1 in
    gcc-*) conda_prefix "gxx_linux-64=${1#*-}" "sysroot_linux-64=$2" ;;
    # It cannot parse the newest C++ library.
    clang-18) conda_prefix clangxx=18 gxx_impl_linux-64=13 "sysroot_linux-64=$2" ;;
    clang-*) conda_prefix "clangxx=${1#*-}" "sysroot_linux-64=$2" ;;
  esac
}

# Gathers tally's libraries in a folder, away from this system's C library.
gather_libraries() {
  local folder=$1 conda file
  conda=$(conda_prefix "${conda_libraries[@]}")
  mkdir -p "$folder/lib"
  cp -ru "$conda"/{include,share} "$folder"
  cp -ru "$conda"/lib/{cmake,libfmt*} "$folder/lib"
  dpkg-query --listfiles "${debian_libraries[@]}" | while read -r file; do
    [[ -f $file ]] || continue
    case $file in
      /usr/include/*) install -C -D -m 644 "$file" "$folder/${file#/usr/}" ;;
      *.a | */libZydis.so | */libpfm.so) ln -sf "$file" "$folder/lib" ;;
    esac
  done
}

# configure_with COMPILER GLIBC FOLDER [CMAKE-OPTION...]
configure_with() {
  local compiler=$1 glibc=$2 folder=$3 tools c=gcc cxx=g++
  shift 3
  [[ $compiler == gcc-* ]] || c=clang cxx=clang++
  tools=$(compiler_prefix "$compiler" "$glibc")/bin/x86_64-conda-linux-gnu-
  # conda-forge's GCC would write its own folder into every program's search path.
  [[ $c != gcc ]] || sed -i 's/%{!static:-rpath [^}]*}//' "${tools%/bin/*}"/lib/gcc/*/*/specs
  gather_libraries "$folder/libraries"
  cmake -B "$folder" -G Ninja --log-level=WARNING -DTALLY_PORTABLE=ON -DTALLY_UNITY=ON \
    -DTALLY_WERROR=ON -DCMAKE_C_COMPILER="$tools$c" -DCMAKE_CXX_COMPILER="$tools$cxx" \
    -DCMAKE_FIND_ROOT_PATH="$folder/libraries" -DCMAKE_PREFIX_PATH=/ \
    -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,LIBRARY,PACKAGE}=ONLY "$@" >/dev/null
}

# Prints a folder with the source package of an installed Debian package. The system's own lists
# need have no sources, so apt gets others here.
debian_source() {
  local wanted folder
  wanted=$(dpkg-query --show --showformat '${source:Package}=${source:Version}' "$1")
  folder=$cache/sources/${wanted//[=:]/-}
  if [[ ! -d $folder ]]; then
    mkdir -p "$folder.part" "$cache/apt/lists/partial"
    # shellcheck disable=SC2016 # apt fills these in
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' |
      sort -u >"$cache/apt/sources.list"
    local apt=(apt-get -qq -o "Dir::State::Lists=$cache/apt/lists" -o "Dir::Cache=$cache/apt"
      -o "Dir::Etc::SourceList=$cache/apt/sources.list" -o Dir::Etc::SourceParts=-
      -o "APT::Sandbox::User=$(id -un)")
    (cd "$folder.part" && "${apt[@]}" update && "${apt[@]}" source --download-only "$wanted") >&2 ||
      fail "cannot download the source of $wanted. Is 'apt-get update' due?"
    mv "$folder.part" "$folder"
  fi
  echo "$folder"
}
