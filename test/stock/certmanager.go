package stock

import (
	"context"
	"crypto/x509/pkix"
	"errors"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"hostler.dev/hostler/internal/cli/session"
	"hostler.dev/hostler/internal/pki"
	"hostler.dev/hostler/internal/reconcile"
)

const certGroup, injectAnnotation = "cert-manager.io", "cert-manager.io/inject-ca-from"

// certManager stands in for the one that clusterctl would download. It has its kinds, and does its work once.
type certManager struct {
	client.Client

	authority *pki.Authority
}

func newAuthority() (*pki.Authority, error) {
	certificate, key, err := pki.NewAuthority("stock", time.Now())
	if err != nil {
		return nil, err
	}

	return pki.ParseAuthority(certificate, key)
}

func newCertManager(ctx context.Context, kubeconfig string) (*certManager, error) {
	config, _, configErr := session.Load(kubeconfig)
	authority, authorityErr := newAuthority()

	if err := errors.Join(configErr, authorityErr); err != nil {
		return nil, err
	}

	api, err := client.New(config, client.Options{Scheme: reconcile.NewScheme()})
	if err != nil {
		return nil, err
	}

	manager := &certManager{Client: api, authority: authority}

	return manager, errors.Join(manager.define(ctx, "Issuer"), manager.define(ctx, "Certificate"))
}

func (c *certManager) define(ctx context.Context, kind string) error {
	plural := strings.ToLower(kind) + "s"
	definition := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + certGroup},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: certGroup, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: "v1", Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}

	if err := c.Create(ctx, definition); err != nil {
		return err
	}

	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		err := c.Get(ctx, client.ObjectKeyFromObject(definition), definition)

		return apihelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established), err
	})
}

func (c *certManager) issue(ctx context.Context) error {
	var wanted unstructured.UnstructuredList

	wanted.SetAPIVersion(certGroup + "/v1")
	wanted.SetKind("CertificateList")

	err := c.List(ctx, &wanted)

	for _, each := range wanted.Items {
		names, _, _ := unstructured.NestedStringSlice(each.Object, "spec", "dnsNames")
		name, _, _ := unstructured.NestedString(each.Object, "spec", "secretName")

		certificate, key, issueErr := c.authority.Issue(pki.Leaf{Subject: pkix.Name{CommonName: name}, Hosts: names, Lifetime: pki.Year}, time.Now())
		err = errors.Join(err, issueErr, c.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: each.GetNamespace(), Name: name},
			Data:       map[string][]byte{corev1.TLSCertKey: certificate, corev1.TLSPrivateKeyKey: key},
		}))
	}

	return errors.Join(err, c.inject(ctx))
}

func (c *certManager) inject(ctx context.Context) error {
	var (
		defaults admissionv1.MutatingWebhookConfigurationList
		checks   admissionv1.ValidatingWebhookConfigurationList
		kinds    apiextensionsv1.CustomResourceDefinitionList
	)

	err := errors.Join(c.List(ctx, &defaults), c.List(ctx, &checks), c.List(ctx, &kinds))

	patch := func(object client.Object, change func()) {
		if before, _ := object.DeepCopyObject().(client.Object); object.GetAnnotations()[injectAnnotation] != "" {
			change()
			err = errors.Join(err, c.Patch(ctx, object, client.MergeFrom(before)))
		}
	}

	for _, each := range defaults.Items {
		patch(&each, func() {
			for i := range each.Webhooks {
				each.Webhooks[i].ClientConfig.CABundle = c.authority.PEM()
			}
		})
	}

	for _, each := range checks.Items {
		patch(&each, func() {
			for i := range each.Webhooks {
				each.Webhooks[i].ClientConfig.CABundle = c.authority.PEM()
			}
		})
	}

	for _, each := range kinds.Items {
		if conversion := each.Spec.Conversion; conversion != nil && conversion.Webhook != nil {
			patch(&each, func() { conversion.Webhook.ClientConfig.CABundle = c.authority.PEM() })
		}
	}

	return err
}
