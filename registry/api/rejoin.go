package api

// RejoinSubject takes a [Rejoin]. The reply is the player's matched [Ticket], or [ErrUnknownTicket].
const RejoinSubject = "caucus.rejoin"

// A Rejoin asks for the match that a player is in, in any queue that has rejoin_for.
type Rejoin struct {
	Player string `json:"player,omitempty"`
}

// Endings returns the topic, ending in a queue's name, on which a datacenter sends an [Ending].
func Endings(datacenter string) Topic {
	return Topic(Topic("caucus.server").For(datacenter) + ".end")
}

// An Ending is a fleet's or a game server's word that a match is over. The reply repeats it.
type Ending struct {
	Match string `json:"match" required:"true"`
}
