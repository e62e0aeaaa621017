package executable

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"hostler.dev/hostler/internal/bundle"
)

var (
	versionPattern = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+~]\S+)?$`)
	// pseudoPattern matches the versions that Go makes up for a commit without a tag.
	pseudoPattern = regexp.MustCompile(`\d{14}-[0-9a-f]{12}`)
	// pausePattern matches what `pause -v` prints: a version, and perhaps a revision after a dash.
	pausePattern = regexp.MustCompile(`(v\d+\.\d+(?:\.\d+)?)[-\x00]`)

	errNoVersion = errors.New("it does not record its version; use a release build")
)

// Version returns the version of the program or component called name, in the form v1.2.3.
func (e *Executable) Version(name string) (string, error) {
	candidates, err := e.versions(name)

	switch {
	case err != nil:
		return "", err
	case len(candidates) == 0:
		return "", errNoVersion
	case len(candidates) > 1:
		return "", fmt.Errorf("its version is unclear: it could be %s", strings.Join(candidates, " or "))
	default:
		return candidates[0], nil
	}
}

// CheckVersion refuses an executable that is not the given version of the program or component called name.
func (e *Executable) CheckVersion(name, version string) error {
	candidates, err := e.versions(name)
	if err != nil || slices.Contains(candidates, canonical(version)) {
		return err
	}

	if len(candidates) > 0 {
		return fmt.Errorf("it is version %s, not %s", strings.Join(candidates, " or "), canonical(version))
	}

	if name != bundle.ComponentCoreDNS {
		return errNoVersion
	}

	// Built outside a tagged checkout, CoreDNS has its version only as one constant among all the others.
	constants, err := e.constants()
	if err != nil || bytes.Contains(constants, []byte(strings.TrimPrefix(version, "v"))) {
		return err
	}

	return fmt.Errorf("it is not version %s", canonical(version))
}

// versions returns what the strongest evidence says: the build information, or else the global strings.
func (e *Executable) versions(name string) ([]string, error) {
	if name == bundle.ComponentPause {
		return e.pauseVersions()
	}

	info, err := e.buildInfo()
	if err != nil {
		return nil, fmt.Errorf("it is not %s: %w", name, err)
	}

	project := projectOf(name)
	if project.ownCommand && strings.Contains(info.Path, "/") && path.Base(info.Path) != name {
		return nil, fmt.Errorf("it is %s, not %s", info.Path, name)
	}

	stamp, module := project.stampIn(info), project.moduleVersionIn(info)

	switch {
	case stamp != "" && module != "" && stamp != module:
		return nil, fmt.Errorf("it calls itself %s but was built from %s %s", stamp, project.module, module)
	case stamp != "":
		return []string{stamp}, nil
	case module != "" && !project.needsStamp:
		return []string{module}, nil
	}

	candidates, err := e.variableVersions(project)
	if module != "" && len(candidates) > 0 && !slices.Contains(candidates, module) {
		return nil, fmt.Errorf("it calls itself %s but was built from %s %s", candidates[0], project.module, module)
	}

	return candidates, err
}

func (e *Executable) variableVersions(project project) ([]string, error) {
	variables, err := e.variables()
	if err != nil {
		return nil, err
	}

	var candidates []string

	for _, variable := range variables {
		stamped := project.stamp != "" && variable.stamped && versionPattern.MatchString(variable.value)
		if stamped || project.variable != nil && project.variable.MatchString(variable.value) {
			candidates = append(candidates, canonical(variable.value))
		}
	}

	slices.Sort(candidates)

	return slices.Compact(candidates), nil
}

func (e *Executable) pauseVersions() ([]string, error) {
	constants, err := e.constants()
	if err != nil {
		return nil, err
	}

	if !bytes.Contains(constants, []byte("pause.c")) {
		return nil, errors.New("it is not the pause program of Kubernetes")
	}

	match := pausePattern.FindSubmatch(constants)
	if match == nil {
		return nil, nil
	}

	return []string{string(match[1])}, nil
}

// stampIn returns the version that the recorded linker flags set, if any. The last setting wins.
func (p project) stampIn(info *debug.BuildInfo) string {
	version := ""

	for _, setting := range info.Settings {
		if setting.Key != "-ldflags" || p.stamp == "" {
			continue
		}

		for word := range strings.FieldsSeq(setting.Value) {
			word = strings.Trim(strings.TrimPrefix(word, "-X="), `'"`)
			if value, found := strings.CutPrefix(word, p.stamp+"="); found && versionPattern.MatchString(value) {
				version = canonical(value)
			}
		}
	}

	return version
}

// moduleVersionIn returns the release of the project's module that was compiled in, if it is recorded.
func (p project) moduleVersionIn(info *debug.BuildInfo) string {
	for _, module := range append(slices.Clone(info.Deps), &info.Main) {
		if module.Path != p.module {
			continue
		}

		if module.Replace != nil && versionPattern.MatchString(module.Replace.Version) {
			module = module.Replace
		}

		if versionPattern.MatchString(module.Version) && !pseudoPattern.MatchString(module.Version) {
			return canonical(module.Version)
		}
	}

	return ""
}

// canonical adds the "v" and drops build metadata, which does not tell releases apart.
func canonical(version string) string {
	release, _, _ := strings.Cut(strings.TrimSpace(version), "+")

	return "v" + strings.TrimPrefix(release, "v")
}
