package firewall

import (
	"encoding/binary"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// rule is as much of an nftables rule as tells whose it is.
type rule struct {
	chain  string
	handle uint64
	// target is the chain that the rule jumps or goes to, if any.
	target string
}

// listRules reads no more than it needs. The library decodes every expression, and a rule of the user's
// that it could not decode would hold up the release for good.
func listRules(table *nftables.Table) ([]rule, error) {
	connection, err := netlink.Dial(unix.NETLINK_NETFILTER, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = connection.Close() }()

	filter, err := netlink.MarshalAttributes([]netlink.Attribute{
		{Type: unix.NFTA_RULE_TABLE, Data: []byte(table.Name + "\x00")},
	})
	if err != nil {
		return nil, err
	}

	header := []byte{byte(table.Family), unix.NFNETLINK_V0, 0, 0}

	messages, err := connection.Execute(netlink.Message{
		Header: netlink.Header{Type: unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_GETRULE, Flags: netlink.Request | netlink.Dump},
		Data:   append(header, filter...),
	})
	if err != nil {
		return nil, err
	}

	rules := make([]rule, len(messages))

	for index, message := range messages {
		attributes, err := netlink.NewAttributeDecoder(message.Data[len(header):])
		if err != nil {
			return nil, err
		}

		attributes.ByteOrder = binary.BigEndian
		if rules[index], err = decodeRule(attributes); err != nil {
			return nil, err
		}
	}

	return rules, nil
}

func decodeRule(attributes *netlink.AttributeDecoder) (rule, error) {
	var decoded rule

	for attributes.Next() {
		switch attributes.Type() {
		case unix.NFTA_RULE_CHAIN:
			decoded.chain = attributes.String()
		case unix.NFTA_RULE_HANDLE:
			decoded.handle = attributes.Uint64()
		case unix.NFTA_RULE_EXPRESSIONS:
			attributes.Nested(func(expressions *netlink.AttributeDecoder) error {
				for expressions.Next() {
					expressions.Nested(decoded.decodeExpression)
				}

				return nil
			})
		}
	}

	return decoded, attributes.Err()
}

func (r *rule) decodeExpression(expression *netlink.AttributeDecoder) error {
	if seek(expression, unix.NFTA_EXPR_NAME) && expression.String() == "immediate" {
		r.target = nestedString(expression,
			unix.NFTA_EXPR_DATA, unix.NFTA_IMMEDIATE_DATA, unix.NFTA_DATA_VERDICT, unix.NFTA_VERDICT_CHAIN)
	}

	return nil
}

// nestedString follows a path of attribute types to a string, and returns "" if there is no such path.
func nestedString(attributes *netlink.AttributeDecoder, path ...uint16) string {
	if !seek(attributes, path[0]) {
		return ""
	}

	if len(path) == 1 {
		return attributes.String()
	}

	var found string

	attributes.Nested(func(inner *netlink.AttributeDecoder) error {
		found = nestedString(inner, path[1:]...)

		return nil
	})

	return found
}

func seek(attributes *netlink.AttributeDecoder, kind uint16) bool {
	for attributes.Next() {
		if attributes.Type() == kind {
			return true
		}
	}

	return false
}
