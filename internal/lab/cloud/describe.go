package cloud

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"hostler.dev/hostler/internal/lab/cloud/query"
)

const (
	minResults      = 5
	maxFilterValues = 200
	// pageMark begins a token, so that one which stands before the first item is not empty.
	pageMark = "after:"
)

// describing returns the handler that lists a kind. Moto is asked for all of it, so one reply serves many calls.
func describing(kind *kind) handler {
	return func(q *request) (*etree.Element, error) {
		form := q.Form.Without("Filter", "MaxResults", "NextToken")
		if kind.mark != "" {
			form = form.Without(kind.parameter)
		}

		filters, foreign := splitFilters(kind, q.Form)
		for index, filter := range foreign {
			prefix := "Filter." + strconv.Itoa(index+1)
			form[prefix+".Name"] = filter["Name"]
			form.SetList(prefix+".Value", filter.List("Value"))
		}

		listing, err := q.moto.Ask(query.EC2, kind.action, form)
		if err != nil {
			return nil, err
		}

		items := listing.FindElements(kind.set + "/item")
		for _, item := range items {
			q.mend(kind, item)
		}

		return q.page(kind, items, filters)
	}
}

// filter passes an item if any of the elements at its path matches.
type filter struct {
	path    string
	tagKey  *string
	pattern *regexp.Regexp
}

// splitFilters returns the filters that the front applies, and those that it does not know.
func splitFilters(kind *kind, form query.Form) (filters []filter, foreign []query.Form) {
	for _, requested := range form.Structures("Filter") {
		known := filter{path: kind.filters[requested["Name"]], pattern: wildcards(requested.List("Value"))}

		if key, found := strings.CutPrefix(requested["Name"], "tag:"); found {
			known.path, known.tagKey = "tagSet/item/value", &key
		} else if requested["Name"] == "tag-key" {
			known.path = "tagSet/item/key"
		}

		if known.path == "" {
			foreign = append(foreign, requested)
		} else {
			filters = append(filters, known)
		}
	}

	return filters, foreign
}

func wildcards(values []string) *regexp.Regexp {
	patterns := make([]string, len(values))
	for index, value := range values {
		patterns[index] = strings.NewReplacer(`\*`, ".*", `\?`, ".?").Replace(regexp.QuoteMeta(strings.ToValidUTF8(value, "")))
	}

	return regexp.MustCompile("^(?:" + strings.Join(patterns, "|") + ")$")
}

func (f filter) passes(item *etree.Element) bool {
	return slices.ContainsFunc(item.FindElements(f.path), func(found *etree.Element) bool {
		return (f.tagKey == nil || query.Text(found.Parent(), "key") == *f.tagKey) && f.pattern.MatchString(found.Text())
	})
}

// page replies with those of the items that the call asks for.
func (q *request) page(kind *kind, items []*etree.Element, filters []filter) (*etree.Element, error) {
	ids := q.Form.List(kind.parameter)

	size, err := q.pageSize(kind, ids)
	if err != nil {
		return nil, err
	}

	if index := slices.IndexFunc(ids, func(id string) bool { return slices.Contains(q.Hidden, id) }); index >= 0 && kind.missing != "" {
		return nil, q.notFound(kind, ids[index])
	}

	items = slices.DeleteFunc(items, func(item *etree.Element) bool {
		id := query.Text(item, kind.id)

		return !q.shows(kind, id) || (len(ids) > 0 && !slices.Contains(ids, id)) ||
			slices.ContainsFunc(filters, func(filter filter) bool { return !filter.passes(item) })
	})

	items, next, err := q.cut(kind, items, q.Form["NextToken"], size)
	if err != nil {
		return nil, err
	}

	root, _ := query.NewReply(q.Call)

	set := root.CreateElement(kind.set)
	for _, item := range items {
		set.AddChild(item)
	}

	if next != "" {
		query.Set(root, "nextToken", next)
	}

	return root, nil
}

// pageSize returns zero for a call that gets everything at once.
func (q *request) pageSize(kind *kind, ids []string) (int, error) {
	values := 0
	for _, filter := range q.Form.Structures("Filter") {
		values += len(filter.List("Value"))
	}

	_, limited := q.Form["MaxResults"]
	size := q.Form.Number("MaxResults", 0)

	switch {
	case values > maxFilterValues:
		return 0, query.Refuse("FilterLimitExceeded", "The maximum number of filter values specified on a single call is 200")
	case limited && len(ids) > 0:
		return 0, query.Refuse("InvalidParameterCombination", "The parameter "+kind.parameter+" cannot be used with the parameter MaxResults")
	case limited && (size < minResults || size > kind.maxResults):
		return 0, query.Refuse("InvalidParameterValue", fmt.Sprintf("MaxResults must be between %d and %d", minResults, kind.maxResults))
	case limited:
		return size, nil
	case len(ids) > 0:
		return 0, nil
	}

	return kind.maxResults, nil
}

// cut returns one page, and the token of the next. A token holds the last ID, so it stays true while items come and go.
func (q *request) cut(kind *kind, items []*etree.Element, token string, size int) (page []*etree.Element, next string, err error) {
	encode := func(last string) string { return base64.StdEncoding.EncodeToString([]byte(pageMark + last)) }
	id := func(item *etree.Element) string { return item.SelectElement(kind.id).Text() }

	if token == "" && size > 0 && q.EmptyFirstPage {
		return nil, encode(""), nil
	}

	decoded, err := base64.StdEncoding.DecodeString(cmp.Or(token, encode("")))

	last, marked := strings.CutPrefix(string(decoded), pageMark)
	if err != nil || !marked {
		return nil, "", query.Refuse("InvalidPaginationToken", "The token '"+token+"' is not valid")
	}

	items = slices.DeleteFunc(items, func(item *etree.Element) bool { return id(item) <= last })
	slices.SortFunc(items, func(a, b *etree.Element) int { return cmp.Compare(id(a), id(b)) })

	if size == 0 || len(items) <= size {
		return items, "", nil
	}

	return items[:size], encode(id(items[size-1])), nil
}
