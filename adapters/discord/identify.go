package discord

import (
	"context"
	"fmt"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/errandbot/errand/internal/clock"
)

// Discord allows one IDENTIFY in five seconds, and resets the token of a bot
// that sends 1,000 in a day. After a burst, these allow 720.
const (
	identifyGap   = 5 * time.Second
	identifyCost  = 2 * time.Minute
	identifyBurst = 30
	// identifyReserve is left of Discord's own count, for whatever else uses the token.
	identifyReserve = 20
)

// identifyRecord is stored, so that the back-off holds through a crash loop.
type identifyRecord struct {
	Last time.Time `json:"last"`
	// PaidOff is when the cost of all IDENTIFYs so far will have worn off.
	PaidOff time.Time `json:"paid_off"`
}

// next is the earliest time for another IDENTIFY.
func (r identifyRecord) next(gap time.Duration) time.Time {
	return clock.Later(r.Last.Add(gap), r.PaidOff.Add(-(identifyBurst-1)*identifyCost))
}

func (r identifyRecord) spend(now time.Time) identifyRecord {
	return identifyRecord{Last: now, PaidOff: clock.Later(r.PaidOff, now).Add(identifyCost)}
}

// awaitIdentify waits until a new session may be started.
func (o *leader) awaitIdentify(ctx context.Context, limit discordgo.SessionInformation) (identifyRecord, error) {
	var record identifyRecord
	if err := o.load(ctx, stateKey(o.bot, "identify"), &record); err != nil {
		return record, err
	}
	wait := time.Until(record.next(o.identifyGap))
	if limit.Total > 0 && limit.Remaining <= identifyReserve {
		wait = max(wait, time.Duration(limit.ResetAfter)*time.Millisecond)
	}
	if wait > o.identifyGap {
		o.setReady(fmt.Errorf("too many new Discord sessions: the next may start at %s", time.Now().Add(wait).Format(time.RFC3339)))
		o.logger.Warn("too many new sessions; waiting, so that Discord does not reset the token", "wait", wait.Round(time.Second))
	}
	return record, clock.Sleep(ctx, wait)
}
