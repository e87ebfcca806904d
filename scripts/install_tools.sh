#!/bin/sh
# Installs the programs that tests drive: those named, or else the usual set.
# One that cannot be had is only a warning, since its tests then skip (or, in CI, fail).
set -eu
cd "$(dirname "$0")/.."
. scripts/packages.sh
mkdir -p .tools/bin
PATH="$PWD/.tools/bin:$PATH:/usr/sbin"

# from_conda PROGRAM PACKAGE
from_conda() {
    conda_install "$1" "$2" && ln -sf "../$1/bin/$1" .tools/bin/
}

# Unpacked, because installing Debian's prometheus starts a daemon on every interface.
from_deb() {
    have apt-get || return 1
    apt_refresh || true
    mkdir -p ".tools/$1"
    (cd ".tools/$1" && apt-get download -qq "$1" && dpkg-deb -x ./*.deb . && rm ./*.deb) ||
        return 1
    (cd .tools/bin && ln -sf "../$1"/usr/bin/* .)
}

install_tool() {
    case "$1" in
    helm) from_conda helm kubernetes-helm || brew_install helm || dnf_install helm ;;
    grpcurl) from_conda grpcurl grpcurl || brew_install grpcurl ;;
    prometheus) from_deb prometheus || brew_install prometheus ;;
    # Debian 12 ships it inside prometheus, and later releases apart.
    promtool) from_deb promtool 2>/dev/null || install_tool prometheus ;;
    pgbouncer) apt_install pgbouncer || dnf_install pgbouncer || brew_install pgbouncer ;;
    node) from_conda node nodejs || apt_install nodejs || dnf_install nodejs || brew_install node ;;
    chromium) apt_install chromium ;;
    etcd) from_conda etcd etcd || brew_install etcd ;;
    weed) from_conda weed seaweedfs || brew_install seaweedfs ;;
    kube-apiserver) from_conda kube-apiserver kubernetes-server ;;
    postgresql-18) conda_install postgresql-18 postgresql=18 ;;
    dotnet) conda_install dotnet dotnet-sdk && ln -sf ../dotnet/lib/dotnet/dotnet .tools/bin/ ;;
    go) from_conda go go-nocgo || apt_install golang-go || brew_install go ;;
    grpc-cpp)
        apt_install cmake g++ pkg-config libgrpc++-dev libprotobuf-dev protobuf-compiler \
            protobuf-compiler-grpc
        ;;
    grpc-go)
        apt_install protobuf-compiler libprotobuf-dev protoc-gen-go protoc-gen-go-grpc \
            golang-github-golang-protobuf-1-5-dev golang-google-grpc-dev golang-google-protobuf-dev
        ;;
    *) return 1 ;;
    esac
}

is_installed() {
    case "$1" in
    postgresql-18) [ -x ".tools/$1/bin/initdb" ] ;;
    # The runtime alone has the same command, and cannot compile.
    dotnet) have dotnet && [ -n "$(dotnet --list-sdks)" ] ;;
    grpc-cpp) have cmake && have g++ && have grpc_cpp_plugin && pkg-config --exists grpc++ ;;
    grpc-go) have protoc-gen-go-grpc && [ -d /usr/share/gocode/src/google.golang.org/grpc ] ;;
    *) have "$1" ;;
    esac
}

[ $# -gt 0 ] || set -- promtool prometheus pgbouncer helm grpcurl node postgresql-18
for tool in "$@"; do
    if is_installed "$tool" 2>/dev/null; then
        continue
    fi
    echo "Installing $tool" >&2
    install_tool "$tool" || echo "warning: could not install $tool, which some tests need" >&2
done
