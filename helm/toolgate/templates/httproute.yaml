{{- if and (eq .Values.mode "gateway") .Values.httpRoute.enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
  {{- with .Values.httpRoute.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- if not (and .Values.httpRoute.parentRefs .Values.httpRoute.hostnames) }}
  {{- fail "an HTTPRoute needs `httpRoute.parentRefs` and `httpRoute.hostnames`" }}
  {{- end }}
  parentRefs:
    {{- toYaml .Values.httpRoute.parentRefs | nindent 4 }}
  hostnames: {{ toJson .Values.httpRoute.hostnames }}
  rules:
    - backendRefs:
        - name: {{ include "toolgate.fullname" . }}
          port: {{ int .Values.service.port }}
      {{- with .Values.httpRoute.timeout }}
      timeouts:
        request: {{ quote . }}
      {{- end }}
{{- end }}
