package agones

import (
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
)

const maxBody = 1 << 20

type scaleRequest struct {
	UID       string            `json:"uid"`
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`
	Status    fleetStatus       `json:"status"`
}

type fleetStatus struct {
	Replicas  uint32 `json:"replicas"`
	Ready     uint32 `json:"readyReplicas"`
	Reserved  uint32 `json:"reservedReplicas"`
	Allocated uint32 `json:"allocatedReplicas"`
}

type scaleResponse struct {
	UID      string `json:"uid"`
	Scale    bool   `json:"scale"`
	Replicas int    `json:"replicas"`
}

// Webhook is [Provider.ServeHTTP] for those who know the token, which is the
// password in the autoscaler's URL: http://agones:TOKEN@HOST/scale.
//
// The path /scale/TOKEN is also accepted, but Agones copies a path into
// Kubernetes Events whenever a call fails.
func (p *Provider) Webhook(token string) http.Handler {
	same := func(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if at := path.Clean(r.URL.Path); at == "/scale" && same(password, token) || same(at, path.Join("/scale", token)) {
			p.ServeHTTP(w, r)
		} else {
			p.refuse(w, r, http.StatusNotFound, "wrong path or token")
		}
	})
}

// ServeHTTP answers a FleetAutoscaler's webhook. It believes the counts that it
// is sent, so only Agones must be able to reach it.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request scaleRequest `json:"request"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&review); err != nil {
		p.refuse(w, r, http.StatusBadRequest, "expected a FleetAutoscaleReview: "+err.Error())
		return
	}
	request := review.Request
	f, err := p.fleetOf(request)
	if err != nil {
		p.refuse(w, r, http.StatusNotFound, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]scaleResponse{"response": {UID: request.UID, Scale: true, Replicas: f.review(request.Status)}})
}

func (p *Provider) fleetOf(request scaleRequest) (*fleet, error) {
	listed := p.fleets.find(func(f *fleet) bool { return f.name == request.Name && !f.adopted })
	switch version := request.Labels[VersionLabel]; {
	case request.Namespace != p.config.Namespace:
		return nil, fmt.Errorf("this manager is not for namespace %.64q", request.Namespace)
	case listed != nil:
		return listed, nil
	case p.config.Adopt && labelValue.MatchString(version):
		return p.fleets.add(request.Name, version, true)
	}
	return nil, fmt.Errorf("this manager was not given fleet %.64q, by its name or by a label %s", request.Name, VersionLabel)
}

// refuse gives an answer after which Agones leaves the fleet alone.
//
// Agones hides a URL's password when a call fails, but prints it in an Event
// when the status is not 200. So a caller that has one is refused with a 200
// that is not JSON, and the reason goes to the manager's log.
func (p *Provider) refuse(w http.ResponseWriter, r *http.Request, status int, reason string) {
	p.refusals.Do(func() { p.log.Warn("refused a call to the webhook", "from", r.RemoteAddr, "reason", reason) })
	if _, _, hasPassword := r.BasicAuth(); hasPassword {
		status = http.StatusOK
	}
	http.Error(w, "refused: "+reason, status)
}
