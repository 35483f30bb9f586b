{{/* The audit trail. It is stored only where it outlives the pod, and within the room that is there. */}}

{{/* Takes a Kubernetes quantity, such as 1.5Gi or 2e9, and gives its bytes. */}}
{{- define "toolgate.bytesOf" -}}
{{- $decimal := dict "m" 1e-3 "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 -}}
{{- $binary := dict "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- $unit := regexFind "[A-Za-z]*$" . -}}
{{- $bytes := mulf (trimSuffix $unit .) (get (merge $decimal $binary) $unit) | int64 -}}
{{- if le $bytes 0 -}}
  {{- fail (printf "`persistence.size` must be a quantity such as 2Gi, and is `%s`" .) -}}
{{- end -}}
{{- $bytes -}}
{{- end -}}

{{/* What the chart adds to `gateway.audit`, as YAML. It never replaces a setting of the user's. */}}
{{- define "toolgate.auditDefaults" -}}
{{- $audit := .Values.gateway.audit | default dict -}}
{{- if (.Values.gateway.store).postgres -}}
  {{- /* The trail is in PostgreSQL, where the daemon's own defaults hold. */ -}}
{{- else if not (include "toolgate.claimName" .) -}}
  {{- if not $audit.keep }}keep: 0s{{ end -}}
{{- else if not $audit.max_bytes -}}
  {{- /* The other half is for SQLite's log, the revisions and the counters. */ -}}
  {{- $half := div (include "toolgate.claimSize" . | include "toolgate.bytesOf") 2 -}}
  {{- $daemonDefault := 1000000000 -}}
  {{- if lt $half $daemonDefault }}max_bytes: {{ $half }}{{ end -}}
{{- end -}}
{{- end -}}

{{/* What a user should know of the trail after an install. It is empty if the trail is as the daemon's defaults have it. */}}
{{- define "toolgate.auditNote" -}}
{{- $prefix := eq .Values.mode "sidecar" | ternary "toolgate." "" -}}
{{- $defaults := include "toolgate.auditDefaults" . | fromYaml -}}
{{- $keep := (.Values.gateway.audit).keep | toString -}}
{{- if regexMatch "^0+[a-z]*$" $keep -}}
No audit trail is stored, because {{ $prefix }}gateway.audit.keep is {{ $keep }}.
{{- else if not (or (.Values.gateway.store).postgres (include "toolgate.claimName" .)) -}}
  {{- if $defaults.keep -}}
No audit trail is stored, because it would end with the pod.
  {{- else -}}
WARNING: the audit trail is in an emptyDir, and ends with the pod.
  {{- end }}
To keep one, set {{ $prefix }}gateway.store.postgres, or give a single pod a claim with
  {{- if eq .Values.mode "sidecar" }} toolgate.persistence.existingClaim.{{ else }} persistence.enabled.{{ end }}
{{- else if $defaults.max_bytes -}}
The audit trail is held to {{ int64 $defaults.max_bytes }} bytes, which is half of a claim of {{ include "toolgate.claimSize" . }}.
For more, set {{ $prefix }}persistence.size or {{ $prefix }}gateway.audit.max_bytes.
{{- end -}}
{{- end -}}
