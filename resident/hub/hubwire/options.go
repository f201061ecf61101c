package hubwire

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Check refuses options with which no hub can run, or none could be found.
func (o Options) Check() error {
	switch {
	case o.NATS != "" && o.Listen+o.Advertise != "":
		return errors.New("--nats names an existing cluster, so it does not go with --listen or --advertise")
	case strings.Contains(o.NATS, "@"):
		return errors.New("a cluster's URL must not hold a password, since it goes into tokens and logs; use --creds FILE")
	case o.NATS != "":
		return nil
	case o.Creds != "":
		return errors.New("--creds is for an existing cluster, and needs --nats")
	case o.Listen == "":
		return errors.New("a hub has no default address; give --listen HOST:PORT, with an address that the other machines can reach")
	}
	host, _, err := SplitAddress(o.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("--listen: %w", err)
	case o.Advertise == "" && IsWildcard(host):
		return fmt.Errorf("--listen %s stands for every address of this machine; add --advertise HOST:PORT with the one that others should dial", o.Listen)
	case o.Advertise == "":
		return nil
	}
	if err := CheckDialable(o.Advertise); err != nil {
		return fmt.Errorf("--advertise: %w", err)
	}
	return nil
}

// CheckDialable refuses what is not one HOST:PORT that a machine could dial.
func CheckDialable(address string) error {
	host, port, err := SplitAddress(address)
	if err == nil && (IsWildcard(host) || port == 0) {
		return fmt.Errorf("no machine can dial %s", address)
	}
	return err
}

// SplitAddress takes HOST:PORT apart.
func SplitAddress(address string) (host string, port int, err error) {
	host, digits, splitErr := net.SplitHostPort(address)
	number, numberErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || numberErr != nil || strings.ContainsAny(host, "/,@ ") {
		return "", 0, fmt.Errorf("%.100q is not HOST:PORT", address)
	}
	return host, int(number), nil
}
