package nodeshape

import (
	"errors"

	kubeletv1beta1 "k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"
)

// CheckKubeletFields refuses JSON with a field that the kubelet would ignore or could not read. It does not judge the values.
func CheckKubeletFields(encoded []byte) error {
	unknown, err := strictjson.UnmarshalStrict(encoded, &kubeletv1beta1.KubeletConfiguration{})

	return errors.Join(append(unknown, err)...)
}
