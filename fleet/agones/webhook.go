package agones

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/caucus/caucus/registry/api"
)

const maxBody = 1 << 20

type scaleRequest struct {
	UID       string `json:"uid"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	Status    struct {
		Replicas  uint32 `json:"replicas"`
		Ready     uint32 `json:"readyReplicas"`
		Reserved  uint32 `json:"reservedReplicas"`
		Allocated uint32 `json:"allocatedReplicas"`
	} `json:"status"`
}

type scaleResponse struct {
	UID      string `json:"uid"`
	Scale    bool   `json:"scale"`
	Replicas int    `json:"replicas"`
}

// ServeHTTP answers a FleetAutoscaler's webhook. It believes the counts that it
// is sent, so only Agones must be able to reach it.
func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request scaleRequest `json:"request"`
	}
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&review); err != nil {
		http.Error(w, "expected a FleetAutoscaleReview: "+err.Error(), http.StatusBadRequest)
		return
	}
	response, err := p.review(review.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]scaleResponse{"response": response})
}

func (p *Provider) review(request scaleRequest) (scaleResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fleet := p.named(request.Name)
	if fleet == nil || request.Namespace != p.config.Namespace {
		return scaleResponse{}, fmt.Errorf("this manager has no fleet %q in namespace %q", request.Name, request.Namespace)
	}
	if time.Since(fleet.heard) >= statusLife {
		p.log.Info("heard from the autoscaler", "fleet", request.Name)
	}

	total, ready := int(request.Status.Replicas), int(request.Status.Ready)
	busy := int(request.Status.Allocated) + int(request.Status.Reserved)
	fleet.servers = api.Servers{Version: fleet.servers.Version, Ready: ready, Busy: busy, Starting: max(total-ready-busy, 0)}
	fleet.heard = time.Now()
	if fleet.desired == nil {
		return scaleResponse{UID: request.UID, Replicas: total}, nil
	}
	return scaleResponse{UID: request.UID, Scale: true, Replicas: max(*fleet.desired, busy)}, nil
}
