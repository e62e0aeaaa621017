# One set of flags everywhere: any other makes Go compile Kubernetes again.
export CGO_ENABLED := 0

VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
KUBERNETES := $(shell awk '$$1 == "k8s.io/kubernetes" { print $$2 }' go.mod)
STAMP      := -s -w -X hostler.dev/hostler/internal/version.stamped=$(VERSION)
STAMP_K8S  := $(foreach package,k8s.io/component-base/version k8s.io/client-go/pkg/version, \
	-X $(package).gitVersion=$(KUBERNETES) -X $(package).gitMajor=1 -X $(package).gitMinor=$(word 2,$(subst ., ,$(KUBERNETES))))
NATIVE     := $(shell go env GOARCH)
FOREIGN    := $(filter-out $(NATIVE),amd64 arm64)

# The server's architectures in a release, which always has both agents. A foreign one compiles Kubernetes again.
ARCHES  ?= amd64 arm64
FORMATS ?= tarball deb rpm image
IMAGE   ?= localhost/hostler
PREFIX  ?= /usr/local
SOURCE_DATE_EPOCH ?= $(shell git log -1 --format=%ct 2>/dev/null || echo 0)
PACK     = go -C tools/release run -ldflags '-s -w' . -programs ../../bin -licence ../../LICENSE -output ../../dist \
	-version '$(VERSION)' -time $(SOURCE_DATE_EPOCH) -image '$(IMAGE)'

# What the lab's hosts and its bundle are made with.
LAB_PACKAGES := mmdebstrap debian-archive-keyring util-linux gcc libc6-dev libseccomp-dev pkg-config iptables

# make lint runs all of go vet, so the tests leave out their part of it.
TEST       := go test -vet=off -ldflags '-s -w'
E2E        := $(TEST) ./test/lab ./test/e2e -tags e2e -p 1 -count 1 -v
LONG_TESTS := LiveHostsAreConfigured|PoolGrowsFromZero|InRealRacks|OnEmulatedEC2|ControlPlaneGrowsShrinks|ControlPlaneIsKeptUp|AgentsUpdateThemselves|UpgradedInPlace|EtcdIsRebuilt|RestoredFromABackup|MovesOntoACluster|ProviderOfStock|DebianPackage

tool = $(shell go -C tools/$(1) tool -n $(2))

.PHONY: help build native install release provider image demo moto chromium test fuzz limits soak mutants e2e e2e-full chaos bench lint generate check-generated lab-packages clean

help: ## List the targets
	@awk -F ':.*## ' 'NF == 2 { printf "make %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: native ## Build hostler, and the agent for amd64 and arm64, into bin/
	GOARCH=$(FOREIGN) go build -ldflags '$(STAMP)' -o bin/hostler-agent-linux-$(FOREIGN) ./cmd/hostler-agent

native:
	go build -ldflags '$(STAMP) $(STAMP_K8S)' -o bin/ ./cmd/hostler ./cmd/hostler-agent

install: build ## Install into PREFIX, with the agents beside the server
	install -d $(DESTDIR)$(PREFIX)/lib/hostler $(DESTDIR)$(PREFIX)/bin
	install bin/hostler bin/hostler-agent-linux-$(FOREIGN) $(DESTDIR)$(PREFIX)/lib/hostler
	install bin/hostler-agent $(DESTDIR)$(PREFIX)/lib/hostler/hostler-agent-linux-$(NATIVE)
	ln -sf ../lib/hostler/hostler $(DESTDIR)$(PREFIX)/bin/hostler

release: build ## Write tarballs, deb and rpm packages, an OCI image, clusterctl's files and their checksums into dist/
	$(if $(filter $(FOREIGN),$(ARCHES)),GOARCH=$(FOREIGN) go build -ldflags '$(STAMP) $(STAMP_K8S)' -o bin/hostler-linux-$(FOREIGN) ./cmd/hostler)
	rm -rf dist
	$(MAKE) provider
	$(PACK) -arches '$(ARCHES)' -formats '$(FORMATS)'

provider: native ## Write what clusterctl needs into dist/: the components, metadata.yaml, templates and a ClusterClass
	mkdir -p dist
	cp config/clusterctl/*.yaml dist
	bin/hostler server components --clusterctl > dist/infrastructure-components.yaml

image: ## Pack what bin/ holds as an OCI image for this machine's architecture, into dist/
	$(PACK) -arches $(NATIVE) -agents '$(NATIVE) $(if $(wildcard bin/hostler-agent-linux-$(FOREIGN)),$(FOREIGN))' -formats image

demo: lab-packages native ## Start the lab and a cluster in it (as root)
	bin/hostler lab up --hosts 3
	bin/hostler cluster list demo >/dev/null 2>&1 || bin/hostler cluster create demo --workers 2 --yes
	bin/hostler cluster kubectl demo wait --for=condition=Ready nodes --all --timeout=5m >/dev/null
	bin/hostler cluster kubectl demo get nodes -o wide
	@echo
	@echo 'The cluster is running. Try these, as root too:'
	@echo '  bin/hostler cluster show demo'
	@echo '  bin/hostler cluster kubectl demo get pods -A'
	@echo '  bin/hostler lab add host-4 && bin/hostler pool scale demo workers 3'
	@echo '  bin/hostler host logs host-1'
	@echo '  bin/hostler lab down      # removes it all'

moto: ## Install moto, the AWS emulator that the tests use, into the user's cache
	go run -ldflags '-s -w' ./test/emulator/install

chromium: ## Install Chromium, in which the dashboard is tested, unless it is on the PATH or in CHROMIUM
	@command -v "$${CHROMIUM:-chromium}" >/dev/null || { \
		test -z "$$CHROMIUM" && test "$$(id -u)" = 0 && command -v apt-get >/dev/null || \
		{ echo 'The tests need Chromium. Install it (sudo apt-get install chromium), or set CHROMIUM to its path, or to that of Chrome.'; exit 1; }; \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium; }

test: chromium native moto ## Run the unit and integration tests
	$(TEST) -timeout 20m ./...
	cd tools/release && $(TEST) .
	cd tools/generate && $(TEST) ./reference

fuzz: ## Fuzz each of Hostler's own parsers for FUZZTIME
	@set -e; for file in $$(grep -rl '^func Fuzz' internal); do \
		go test -vet=off -run '^$$' -fuzz . -fuzzminimizetime 100x -fuzztime $(or $(FUZZTIME),1m) ./$$(dirname $$file); done

limits: native ## Try each limit in docs/limits.md from both sides, under a cap on memory; ONLY and SKIP pick by name
	go run -ldflags '-s -w' ./test/limits -only '$(ONLY)' -skip '$(SKIP)'

soak: ## Run SEEDS seeds of the simulator, starting at FROM; or replay one with SEED=n
	go test -C test/sim -ldflags '-s -w' -timeout 0 -run '^TestSeeds$$' -v -progress \
		-seeds $(or $(SEEDS),5000) -from $(or $(FROM),1) -seed $(or $(SEED),0)

mutants: ## Take guards out of the product, one at a time, and see the simulator find each
	go run ./test/sim/mutate

e2e-full: LAB_PACKAGES += tinyproxy-bin

e2e: lab-packages native moto ## Run the tests on real hosts in the lab (as root), but for the long ones
	$(E2E) -timeout 30m -skip '$(LONG_TESTS)'

e2e-full: lab-packages provider moto ## Run all of them (as root)
	rm -f dist/*.oci.tar dist/*.deb
	$(PACK) -arches $(NATIVE) -agents $(NATIVE) -formats 'deb image'
	$(E2E) -timeout 2h

chaos: lab-packages native ## Break a real cluster for the time FOR, from SEED, and check that nothing was lost (as root)
	go run -ldflags '-s -w' ./test/chaos -for $(or $(FOR),30m) -seed $(or $(SEED),1)

bench: lab-packages chromium native moto ## Measure against the targets in docs/performance.md (as root)
	go run -ldflags '-s -w' ./test/bench $(if $(BENCH),-only $(BENCH))

lint: ## Run go vet and golangci-lint
	go vet -tags e2e ./...
	$(call tool,lint,golangci-lint) run

generate: ## Generate the manifests, the deep copies, the protocol's code and the reference
	rm -f config/crd/*.yaml config/capi/*.yaml
	$(call tool,generate,controller-gen) object crd paths=./api/... output:crd:dir=config/crd
	$(call tool,generate,controller-gen) crd:maxDescLen=0 output:crd:dir=config/capi \
		$(foreach group,core addons runtime,paths=sigs.k8s.io/cluster-api/api/$(group)/v1beta2)
	$(call tool,generate,controller-gen) webhook output:webhook:dir=config/capi paths=sigs.k8s.io/cluster-api/core/webhooks/admission
	go -C tools/generate run ./protogen ../../internal/wire/agent.proto
	$(MAKE) native
	rm -f docs/reference/*.md
	go -C tools/generate run ./reference ../../bin/hostler ../../config/crd ../../docs/reference

check-generated: generate
	@changed=$$(git status --porcelain -- config docs/reference '*zz_generated*' '*.pb.go' '*.connect.go'); \
	test -z "$$changed" || { echo "$$changed"; echo 'Generated files are out of date: run make generate, and commit them.'; exit 1; }

lab-packages:
	@test "$$(id -u)" = 0 || { echo 'The lab needs root. Run: sudo env "PATH=$$PATH" make $(MAKECMDGOALS)'; exit 1; }
	@test -d /proc/sys/net/bridge || modprobe br_netfilter
	@command -v apt-get >/dev/null || { echo 'There is no apt-get here, so these have to be installed already: $(LAB_PACKAGES)'; exit 0; }; \
	test "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(LAB_PACKAGES) 2>&1 | sort -u)" = installed || \
	{ apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(LAB_PACKAGES); }

clean: ## Remove bin/ and dist/
	rm -rf bin dist
