package sitelua

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sluice-hpc/sluice/schemas/api"
)

// WantedBuffer reads the directives in the comments at the top of a job's script. It returns nil if there are none.
// All but pool= and capacity= are the business of burst_buffer.lua.
func WantedBuffer(script, directive string) (buffer *api.Buffer, err error) {
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) > 0 && words[0][0] != '#' {
			break
		}
		if len(words) == 0 || words[0] != "#"+directive {
			continue
		}
		if buffer == nil {
			buffer = &api.Buffer{}
		}
		for _, word := range words[1:] {
			if pool, given := strings.CutPrefix(word, "pool="); given {
				buffer.Pool = pool
			} else if capacity, given := strings.CutPrefix(word, "capacity="); given {
				if buffer.Bytes, err = parseCapacity(capacity); err != nil {
					return nil, err
				}
			}
		}
	}
	if buffer != nil && buffer.Bytes > 0 && buffer.Pool == "" {
		return nil, errors.New("capacity= needs a pool=")
	}
	return buffer, nil
}

// parseCapacity counts K, KiB and so on in powers of 1,024, and KB in powers of 1,000.
func parseCapacity(text string) (int64, error) {
	digits := strings.TrimRight(text, "KMGTPiBkmgtpb")
	unit, scale := strings.ToUpper(text[len(digits):]), 1.0
	if unit != "" {
		base, power := map[string]float64{"": 1024, "IB": 1024, "B": 1000}[unit[1:]], strings.IndexByte("KMGTP", unit[0])+1
		if scale = 0; power > 0 {
			scale = math.Pow(base, float64(power))
		}
	}
	n, err := strconv.ParseUint(digits, 10, 62)
	if err != nil || scale == 0 || float64(n)*scale > 1<<60 {
		return 0, fmt.Errorf("capacity=%.40s is not a size such as 100GB or 2TiB", text)
	}
	return int64(n) * int64(scale), nil
}

// measure rounds a buffer up to its pool's granularity, and notes the pool's size. pools is what slurm_bb_pools returned.
func measure(buffer *api.Buffer, pools string) error {
	if buffer.Pool == "" {
		return nil
	}
	var list struct {
		Pools []struct {
			ID                    string
			Quantity, Granularity int64
		}
	}
	if err := json.Unmarshal([]byte(pools), &list); err != nil && pools != "" {
		return fmt.Errorf("slurm_bb_pools: %w", err)
	}
	for _, pool := range list.Pools {
		if unit := max(pool.Granularity, 1); pool.ID == buffer.Pool {
			buffer.Bytes, buffer.PoolBytes = (buffer.Bytes+unit-1)/unit*unit, int64(min(float64(pool.Quantity)*float64(unit), 1<<61))
			if buffer.Bytes > buffer.PoolBytes {
				return fmt.Errorf("pool %s has only %d bytes", pool.ID, buffer.PoolBytes)
			}
			return nil
		}
	}
	return fmt.Errorf("there is no pool %.40s", buffer.Pool)
}
