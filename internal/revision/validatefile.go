package revision

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"hostler.dev/hostler/api/v1alpha1"
)

var (
	octalMode   = regexp.MustCompile(`^[0-7]{3,4}$`)
	accountName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.@-]*\$?$`)
)

func validateFile(file v1alpha1.File, keys []v1alpha1.AuthorizedKeys, at *field.Path) field.ErrorList {
	fault := pathFault(file.Path)
	if fault == "" {
		fault = ownershipFault(file.Path, keys)
	}

	return slices.Concat(
		refuseIf(fault != "", at.Child("path"), file.Path, fault),
		validateSource(file, at), validateMode(file.Mode, at.Child("mode")), validateOwner(file.Owner, at.Child("owner")),
	)
}

func validateSource(file v1alpha1.File, at *field.Path) field.ErrorList {
	switch content, data, secret := file.Content != nil, file.Data != nil, file.ContentFrom != nil; {
	case content && data, content && secret, data && secret:
		return withhold(at, "has more than one of content, data and contentFrom; keep one")
	case content:
		return validateSize(len(*file.Content), at.Child("content"))
	case data && len(file.Data) > 0:
		return validateSize(len(file.Data), at.Child("data"))
	case secret:
		reference, at := file.ContentFrom.SecretKeyRef, at.Child("contentFrom", "secretKeyRef")

		return slices.Concat(
			refuseIf(len(validation.IsDNS1123Subdomain(reference.Name)) > 0, at.Child("name"), reference.Name,
				"must be the name of a Secret in the NodeConfig's own namespace"),
			refuseIf(len(validation.IsConfigMapKey(reference.Key)) > 0, at.Child("key"), reference.Key,
				"must be one of the Secret's keys, which have letters, digits, '-', '_' and '.'"),
		)
	default:
		return field.ErrorList{field.Required(at, `needs one of content, data and contentFrom; for an empty file, write content: ""`)}
	}
}

func validateSize(size int, at *field.Path) field.ErrorList {
	if size <= MaxFileBytes {
		return nil
	}

	return withhold(at, fmt.Sprintf("has %d KiB, and a file may have %d KiB; let a unit download what is large", kibibytes(size), MaxFileBytes>>10))
}

func validateMode(mode *v1alpha1.Scalar, at *field.Path) field.ErrorList {
	switch {
	case mode == nil:
		return nil
	case mode.Number:
		return withhold(at, "a mode without quotes is ambiguous, since YAML reads 0644 as 420; "+quotedModes(mode.Text))
	default:
		return refuseIf(!octalMode.MatchString(mode.Text), at, mode.Text, `must be three or four octal digits, such as "0644"`)
	}
}

// quotedModes shows the quoted form of each spelling that YAML would have read as this number.
func quotedModes(number string) string {
	var forms []string

	if value, err := strconv.ParseUint(number, 10, 9); err == nil {
		forms = append(forms, fmt.Sprintf(`"%04o" if you wrote %04[1]o`, value))
	}

	if octalMode.MatchString(number) {
		forms = append(forms, fmt.Sprintf(`"%04s" if you wrote %[1]s`, number))
	}

	if len(forms) == 0 {
		return `write it in quotes, such as "0644"`
	}

	return "write " + strings.Join(forms, ", or ")
}

func validateOwner(owner *v1alpha1.Scalar, at *field.Path) field.ErrorList {
	if owner == nil {
		return nil
	}

	user, group, hasGroup := strings.Cut(owner.Text, ":")

	return slices.Concat(accountTooLong(at, user), accountTooLong(at, group),
		refuseIf(!isAccount(user) || hasGroup && !isAccount(group), at, owner.Text,
			"must be USER or USER:GROUP, by name or number, such as root:adm or 1000"))
}

func accountTooLong(at *field.Path, name string) field.ErrorList {
	return tooLong(at, strings.TrimSuffix(name, "$"), maxAccountBytes)
}

func isAccount(text string) bool {
	if strings.Trim(text, "0123456789.") != "" {
		return accountName.MatchString(text)
	}

	// To chown, the highest number means no change.
	id, err := strconv.ParseUint(text, 10, 32)

	return err == nil && id < math.MaxUint32
}
