package engine

// Decide answers one call. A call that is malformed or past a limit is denied.
func (p *Policy) Decide(call Call) Decision {
	ev := acquireEvaluation()
	defer ev.release()
	if bad := ev.admit(&p.index, call); bad != nil {
		return p.Shadow(Refusal(bad.code, bad.reason))
	}
	if call.Surface == Inbound {
		return p.decideAdvertised(ev)
	}
	sure, noted := p.walk(ev)
	verdict, decision := p.defaultVerdict, &p.unmatched
	if sure != nil {
		verdict, decision = sure.Verdict, sure.sureDecision(ev)
	}
	if noted.rule != nil {
		if verdict == Sanitize && !sure.redacts(ev) {
			verdict, decision = Allow, sure.clean
		}
		if noted.rule.Verdict < verdict {
			doubtful := p.Shadow(noted.namedDecision(ev))
			verdict, decision = noted.rule.Verdict, &doubtful
		}
	}
	if len(p.finders) > 0 && (verdict == Sanitize || verdict == PendingApproval) {
		return p.sanitized(ev, *decision, verdict, sure)
	}
	return *decision
}

// doubt is a rule that may match, and the first of its clauses that is undecidable.
type doubt struct {
	rule   *rule
	clause *clause
	cause  string
}

// walk returns the first rule that surely matches, if any, and the strictest of
// the rules before it that may match. A sanitize rule that finds nothing is not noted.
func (p *Policy) walk(ev *evaluation) (sure *rule, noted doubt) {
	ev.queueCandidates()
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		r := p.rules[at]
		if r.skips[Response] {
			continue
		}
		switch result, why := r.test(ev); result {
		case isTrue:
			return r, noted
		case isUndecidable:
			if (noted.rule == nil || r.Verdict < noted.rule.Verdict) && (r.finder == nil || r.redacts(ev)) {
				noted = why
			}
		case isFalse:
		}
	}
	return nil, noted
}

// queueCandidates queues the rules for this tool that the arguments do not plainly rule out.
func (ev *evaluation) queueCandidates() {
	ev.queue = ev.queue[:0]
	for _, b := range ev.buckets {
		ev.queue.add(b.unkeyed)
		for _, table := range b.keyed {
			ev.queue.add(table.candidates(ev))
		}
	}
}

// test ANDs the rule's clauses. A doubt comes with isUndecidable.
func (r *rule) test(ev *evaluation) (truth, doubt) {
	overall, why := isTrue, doubt{}
	for i := range r.clauses {
		result, cause := r.clauses[i].test(ev)
		if result == isFalse {
			return isFalse, doubt{}
		}
		if result < overall {
			overall, why = result, doubt{r, &r.clauses[i], cause}
		}
	}
	return overall, why
}

// decideAdvertised denies a tool only when no call to it could get through.
func (p *Policy) decideAdvertised(ev *evaluation) Decision {
	ev.queue = ev.queue[:0]
	for _, b := range ev.buckets {
		ev.queue.add(b.all)
	}
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		switch r := p.rules[at]; {
		case r.skips[Inbound] || r.deniesSomeCalls():
		case r.Verdict == PendingApproval || r.Verdict == Sanitize:
			return r.advertisedDecision()
		default:
			return r.matched
		}
	}
	return p.unmatched
}

func (r *rule) deniesSomeCalls() bool { return r.Verdict == Deny && len(r.clauses) > 0 }
