package v1alpha1

import (
	"encoding/json"
	"fmt"
)

// Scalar is text that may also be written as a whole number without quotes. Unlike an IntOrString, it holds numbers of any size.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type Scalar struct {
	Text string `json:"-"`
	// Number says that it had no quotes.
	Number bool `json:"-"`
}

// MarshalJSON writes it as it was read.
func (s Scalar) MarshalJSON() ([]byte, error) {
	if s.Number {
		return json.Marshal(json.Number(s.Text))
	}

	return json.Marshal(s.Text)
}

// UnmarshalJSON reads a string or a number.
func (s *Scalar) UnmarshalJSON(encoded []byte) error {
	*s = Scalar{}
	if json.Unmarshal(encoded, &s.Text) == nil {
		return nil
	}

	var number json.Number
	if json.Unmarshal(encoded, &number) != nil {
		return fmt.Errorf("%s is neither text nor a number; put it in quotes", encoded)
	}

	*s = Scalar{Text: number.String(), Number: true}

	return nil
}
