package api

// RejoinSubject takes a [Rejoin]. The reply is the player's matched [Ticket], or [ErrUnknownTicket].
const RejoinSubject = "caucus.rejoin"

// A Rejoin asks for the match that a player is in, in any queue that has rejoin_for.
type Rejoin struct {
	Player string `json:"player,omitempty"`
}
