{{- if and (eq .Values.mode "gateway") .Values.ingress.enabled }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tlsSecretName }}
  tls:
    - secretName: {{ quote . }}
      hosts: {{ toJson $.Values.ingress.hosts }}
  {{- end }}
  rules:
    {{- range .Values.ingress.hosts }}
    - host: {{ quote . }}
      http:
        paths:
          {{- /* Not only /mcp: clients find the issuer under /.well-known. */}}
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "toolgate.fullname" $ }}
                port:
                  name: mcp
    {{- else }}
    {{- fail "an Ingress needs `ingress.hosts`" }}
    {{- end }}
{{- end }}
