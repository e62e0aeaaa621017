version: "2"

run:
  build-tags: [e2e]
  timeout: 30m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        # Features meet in API objects. Only the server puts them together.
        features:
          files: ["**/internal/**", "!**/internal/server/**", "!**/internal/hosts/**", "!**/internal/bootstrap/**", "!**/internal/controlplane/**", "!**/internal/nodeconfig/**", "!**/internal/autoscale/**", "!**/internal/ec2/**", "!**/internal/etcd/**", "!**/internal/upgrade/**", "!**/internal/cli/clustercmd/upgrade*.go"]
          deny: &features
            - {pkg: hostler.dev/hostler/internal/admission, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/assignment, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/autoscale, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/bootstrap, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/controlplane, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/ec2, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/etcd, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/gateway, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/hosts, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/nodeconfig, desc: features meet in API objects}
            - {pkg: hostler.dev/hostler/internal/upgrade, desc: features meet in API objects}
        hosts:
          files: ["**/internal/hosts/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/hosts/]
          deny: *features
        bootstrap:
          files: ["**/internal/bootstrap/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/bootstrap/]
          deny: *features
        controlplane:
          files: ["**/internal/controlplane/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/controlplane/]
          deny: *features
        nodeconfig:
          files: ["**/internal/nodeconfig/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/nodeconfig/]
          deny: *features
        autoscale:
          files: ["**/internal/autoscale/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/autoscale/]
          deny: *features
        ec2:
          files: ["**/internal/ec2/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/ec2/]
          deny: *features
        etcd:
          files: ["**/internal/etcd/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/etcd/]
          deny: *features
        # `cluster upgrade` makes the controller's own checks before it changes anything.
        upgrade:
          files: ["**/internal/upgrade/**", "**/internal/cli/clustercmd/upgrade*.go"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/upgrade$]
          deny: *features
        # What only a command needs stays out of the server, the features and what they share.
        commands:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/lab/**", "!$test"]
          deny:
            - {pkg: hostler.dev/hostler/internal/cli, desc: move what the server needs too into a shared package}
            - {pkg: hostler.dev/hostler/internal/lab, desc: only commands know of the lab}
        server:
          files: ["**/internal/**", "!**/internal/server/**", "!**/internal/cli/servercmd/**"]
          deny:
            - {pkg: hostler.dev/hostler/internal/server, desc: "it imports every feature, so only its own command imports it"}
        host:
          files: ["**/internal/**", "**/cmd/hostler/**", "!**/internal/agent/**", "!$test"]
          deny:
            - {pkg: hostler.dev/hostler/internal/agent$, desc: the server and the agent meet in the package wire}
            - {pkg: hostler.dev/hostler/internal/agent/, desc: the server and the agent meet in the package wire}
        # An entry is a prefix unless it ends in $. The packages agentbuild and versions are the server's.
        agent:
          files: ["**/internal/agent/**", "**/internal/bounded/**", "**/internal/configplan/**", "**/internal/wire/**", "**/internal/version/**", "**/cmd/hostler-agent/**"]
          list-mode: lax
          allow: [hostler.dev/hostler/internal/agent$, hostler.dev/hostler/internal/agent/, hostler.dev/hostler/internal/bounded, hostler.dev/hostler/internal/configplan, hostler.dev/hostler/internal/version$, hostler.dev/hostler/internal/wire, hostler.dev/hostler/test/garble, hostler.dev/hostler/test/isolated, hostler.dev/hostler/test/tunnel]
          deny:
            - {pkg: hostler.dev/hostler, desc: the agent imports no server code}
            - {pkg: k8s.io/client-go, desc: the agent has no credential for the management plane}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the agent has to stay small}
        upstream:
          files: ["$all", "!**/internal/server/capi/**"]
          deny:
            - {pkg: sigs.k8s.io/cluster-api/core, desc: "it may change in any release, so only internal/server/capi imports it"}
        doubles:
          files: ["**/internal/**", "**/cmd/**", "!$test"]
          deny:
            - {pkg: hostler.dev/hostler/test, desc: stand-ins stay out of the binaries}
    forbidigo:
      forbid:
        - {pattern: ^time\.Sleep$, msg: wait on a condition}
        - {pattern: '^t\.Skip', msg: a test that cannot run fails}
        - {pattern: '\.(OutOrStdout|ErrOrStderr|PrintErr(f|ln)?)$|^os\.Std(out|err)$|^fmt\.Print', msg: print through the package console}
    lll:
      line-length: 150
      tab-width: 1
    misspell:
      mode: restricted
      ignore-rules: [rela]
  exclusions:
    generated: strict
    rules:
      # A marker cannot be broken.
      - {linters: [lll], source: '\+kubebuilder:'}
      # Commands print through the package console, which keeps a host's text from steering the terminal. The server's log quotes its values.
      - {linters: [forbidigo], text: through the package console, path-except: internal/cli/}
      - {linters: [forbidigo], text: through the package console, path: 'internal/cli/(console/|servercmd/server\.go)'}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gci, gofmt]
  settings:
    gci:
      sections: [standard, default, localmodule]
