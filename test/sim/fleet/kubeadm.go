package fleet

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	tokenapi "k8s.io/cluster-bootstrap/token/api"

	"hostler.dev/hostler/api/v1alpha1"
	"hostler.dev/hostler/internal/wire"
)

const (
	settingsName, settingsKey = "kubeadm-config", "ClusterConfiguration"

	// kubeadm tries each step that needs the cluster for this long.
	kubeadmPatience, kubeadmRetry = 2 * time.Minute, 5 * time.Second
)

// Bootstrap implements work.Host.
func (w Work) Bootstrap(ctx context.Context, order *wire.Bootstrap) error {
	if w.Host.Install != nil {
		return errors.New("preflight: the host has what an earlier run left")
	}

	if err := w.spend(ctx, 300*time.Millisecond, time.Second); err != nil {
		return err
	}

	if w.Settings.kubeletBroken {
		return errors.New("the kubelet does not start")
	}

	if order.GetAction() == wire.Bootstrap_ACTION_JOIN {
		return w.join(ctx, order)
	}

	return w.init(ctx, order)
}

// init starts etcd with no data, or with a snapshot's.
func (w Work) init(ctx context.Context, order *wire.Bootstrap) error {
	if slices.ContainsFunc(w.fleet.Hosts, func(other *Host) bool { return other.Networked() && other.holds(order.GetVacantAddress()) }) {
		return errors.New("the virtual IP is in use")
	}

	var (
		snapshot *Data
		err      error
	)

	if order.GetAction() == wire.Bootstrap_ACTION_RESTORE {
		if snapshot, err = w.Download(order.GetRebuildId()); err != nil {
			return err
		}
	}

	settings, version, deed := settingsOf(order), w.Claim().Install.KubernetesVersion, Inits
	cluster := w.fleet.newCluster(valueOf(order, "clusterName"), hostOf(valueOf(order, "controlPlaneEndpoint")), valueOf(order, "providerID"))

	if snapshot != nil {
		deed = Rebuilds

		cluster.load(snapshot, order.GetRebuildId())
		cluster.Nodes = slices.DeleteFunc(cluster.Nodes, func(node *Node) bool { return node.Host == w.Host })
	}

	cluster.AddOns = version

	for name, data := range map[string]map[string]string{settingsName: {settingsKey: settings}, tokenapi.ConfigMapClusterInfo: {}} {
		cluster.ConfigMaps[name] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: data}
	}

	founder := cluster.AddLearner(w.Host)
	founder.Learner, founder.Started, founder.ProviderID = false, true, cluster.Founder

	w.fleet.perform(Act{Deed: deed, Host: w.Host, Cluster: cluster}, func() {
		w.Host.Install = &Install{
			Cluster: cluster, ProviderID: cluster.Founder, Member: founder, Settings: settings, etcdStarted: true, apiServer: true, kubelet: true,
			KubeletVersion: version, APIVersion: version, etcdVersion: version,
		}
	})

	if err := w.pass(ctx, Initialising); err != nil {
		return err
	}

	return w.await(ctx, "the API server does not start", w.Serves)
}

func (w Work) join(ctx context.Context, order *wire.Bootstrap) error {
	var cluster *Cluster

	endpoint, token := hostOf(valueOf(order, "server")), valueOf(order, "tlsBootstrapToken")
	admitted := func() bool {
		cluster, _ = w.fleet.reach(endpoint, (*Host).Networked)

		return w.Networked() && cluster != nil && cluster.accepts(token)
	}

	if err := w.await(ctx, "the cluster does not answer, or refuses the token", admitted); err != nil {
		return err
	}

	install := &Install{
		Cluster: cluster, ProviderID: valueOf(order, "providerID"), Pool: poolOf(order), KubeletVersion: w.Claim().Install.KubernetesVersion,
	}
	if bytes.Contains(order.GetKubeadmConfig(), []byte("controlPlane:")) {
		install.Settings = cluster.ConfigMaps[settingsName].Data[settingsKey]
		install.APIVersion, install.etcdVersion = install.KubeletVersion, install.KubeletVersion
	}

	w.fleet.perform(Act{Deed: Joins, Host: w.Host, Cluster: cluster}, func() { w.Host.Install = install })

	if install.Settings != "" {
		if err := w.joinEtcd(ctx, install); err != nil {
			return err
		}
	}

	if err := w.pass(ctx, Registering); err != nil {
		return err
	}

	if err := w.await(ctx, "the kubelet gets no certificate", admitted); err != nil {
		return err
	}

	install.kubelet = true
	w.Touch()
	w.Acted()

	return w.spend(ctx, time.Second, 2*time.Second)
}

func (w Work) joinEtcd(ctx context.Context, install *Install) error {
	cluster := install.Cluster

	if err := w.pass(ctx, BeforeLearner); err != nil {
		return err
	}

	// kubeadm takes up a member that is already at its URL. etcd takes one learner at a time, and none while a voter is away.
	own := func() *Member { return cluster.member(func(member *Member) bool { return member.Host == w.Host }) }

	err := w.await(ctx, "etcd takes no learner", func() bool {
		voters, alive := cluster.Tally()

		return w.Networked() && cluster.leader != nil && (own() != nil || alive == voters && voters == len(cluster.Members))
	})
	if err != nil {
		return err
	}

	learner := own()
	if learner == nil {
		learner = cluster.AddLearner(w.Host)
	}

	if err := w.pass(ctx, LearnerAdded); err != nil {
		return err
	}

	if install.etcdStarted = true; learner.Started || !learner.Listed() {
		return errors.New("etcd refuses to start as a member that has run before, or was removed")
	}

	install.Member, learner.Started, learner.ProviderID = learner, true, install.ProviderID
	cluster.touch()

	if err := w.pass(ctx, LearnerStarted); err != nil {
		return err
	}

	if err := w.await(ctx, "the learner cannot be promoted", func() bool { return learner.Alive() && cluster.leader != nil }); err != nil {
		return err
	}

	learner.Learner, install.apiServer = false, true
	w.fleet.loop.Logf("etcd", "%s votes in %s", learner, cluster.Name)
	cluster.touch()

	return w.pass(ctx, AfterVote)
}

func (w Work) await(ctx context.Context, failure string, done func() bool) error {
	for waited := time.Duration(0); !done(); waited += kubeadmRetry {
		if waited >= kubeadmPatience {
			return errors.New(failure)
		}

		if err := w.spend(ctx, kubeadmRetry, kubeadmRetry); err != nil {
			return err
		}
	}

	return nil
}

func (c *Cluster) accepts(token string) bool {
	id, secret, _ := strings.Cut(token, ".")

	stored := c.Secrets[tokenapi.BootstrapTokenSecretPrefix+id]
	if stored == nil || string(stored.Data[tokenapi.BootstrapTokenSecretKey]) != secret {
		return false
	}

	expiry, err := time.Parse(time.RFC3339, string(stored.Data[tokenapi.BootstrapTokenExpirationKey]))

	return err == nil && c.fleet.loop.Now().Before(expiry)
}

// valueOf finds a key's value in what kubeadm is given, at a small part of the cost of a parser.
func valueOf(order *wire.Bootstrap, key string) string {
	texts := [][]byte{order.GetKubeadmConfig()}
	for _, file := range order.GetFiles() {
		texts = append(texts, file.GetContent())
	}

	for _, text := range texts {
		for _, opening := range []string{key + ": ", `"` + key + `":"`} {
			if _, rest, found := bytes.Cut(text, []byte(opening)); found {
				return string(rest[:bytes.IndexAny(rest, "\"\n")])
			}
		}
	}

	return ""
}

// settingsOf returns the one of init's documents that kubeadm keeps in the cluster.
func settingsOf(order *wire.Bootstrap) string {
	for document := range strings.SplitSeq(string(order.GetKubeadmConfig()), "---\n") {
		if strings.Contains(document, settingsKey) {
			return document
		}
	}

	return ""
}

func poolOf(order *wire.Bootstrap) string {
	_, rest, _ := bytes.Cut(order.GetKubeadmConfig(), []byte(v1alpha1.PoolLabel+"="))

	return string(rest[:max(bytes.IndexAny(rest, ",\"\n"), 0)])
}

// hostOf takes HOST:PORT, with or without a scheme.
func hostOf(server string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(server, "https://"), ":")

	return host
}
