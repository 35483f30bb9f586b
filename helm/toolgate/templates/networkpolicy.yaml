{{- if and (eq .Values.mode "gateway") .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "toolgate.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress{{ if .Values.networkPolicy.egress }}, Egress{{ end }}]
  {{- $rules := list }}
  {{- range $port, $peers := dict "mcp" .Values.networkPolicy.from "mcp-admin" .Values.networkPolicy.adminFrom }}
  {{- /* A rule with no peers would admit everyone. */}}
  {{- if $peers }}{{ $rules = append $rules (dict "from" $peers "ports" (list (dict "port" $port))) }}{{ end }}
  {{- end }}
  ingress:
    {{- toYaml $rules | nindent 4 }}
  {{- with .Values.networkPolicy.egress }}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
