# What a person would run on each host to make a cluster by hand. It changes no default but those that a lab host cannot do with.
# The variables come from the benchmark. The lists in them are of NAME=FILE, with the files in the host's cache.

install() {
	mkdir -p /opt/cni/bin /etc/containerd /etc/systemd/system
	for each in $PROGRAMS; do ln -s "${each#*=}" "/usr/local/bin/${each%%=*}"; done
	for each in $PLUGINS; do ln -s "${each#*=}" "/opt/cni/bin/${each%%=*}"; done
	sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1

	cat >/etc/containerd/config.toml <<-END
		version = 3
		[plugins."io.containerd.cri.v1.images".pinned_images]
		sandbox = "$SANDBOX"
		[plugins."io.containerd.cri.v1.runtime"]
		restrict_oom_score_adj = true
		[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
		SystemdCgroup = true
	END
	cat >/etc/systemd/system/containerd.service <<-END
		[Service]
		Type=notify
		ExecStart=/usr/local/bin/containerd
		Delegate=yes
		KillMode=process
	END
	cat >/etc/systemd/system/kubelet.service <<-'END'
		[Service]
		EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
		ExecStart=/usr/local/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \
			--kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
		Restart=always
		RestartSec=10
	END

	systemctl daemon-reload
	systemctl start containerd
	for each in $IMAGES; do ctr -n k8s.io images import --local "${each#*=}"; done
}

registration='{ignorePreflightErrors: [SystemVerification], imagePullPolicy: Never}'

init() {
	cat >/run/kubeadm.yaml <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		nodeRegistration: $registration
		bootstrapTokens: [{token: "$TOKEN"}]
		certificateKey: "$KEY"
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $VERSION
		controlPlaneEndpoint: "$ENDPOINT"
		networking: {podSubnet: 10.244.0.0/16}
		etcd: {local: {imageTag: "$ETCD"}}
		dns: {imageTag: "$DNS"}
		---
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		failCgroupV1: false
		imageGCHighThresholdPercent: 100
		evictionHard: {nodefs.available: 0%}
		---
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		conntrack: {maxPerCore: 0}
	END
	kubeadm init --config /run/kubeadm.yaml --upload-certs
}

join() {
	cat >/run/kubeadm.yaml <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: JoinConfiguration
		nodeRegistration: $registration
		discovery: {bootstrapToken: {token: "$TOKEN", apiServerEndpoint: "$ENDPOINT", unsafeSkipCAVerification: true}}
		$1
	END
	kubeadm join --config /run/kubeadm.yaml
}

join_as_member() { join "controlPlane: {certificateKey: \"$KEY\"}"; }
