{{- if eq .Values.mode "gateway" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "toolgate.metadata" . | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "toolgate.selectorLabels" . | nindent 4 }}
  ports:
    - name: mcp
      port: {{ int .Values.service.port }}
      targetPort: mcp
      appProtocol: {{ empty .Values.gateway.tls | ternary "http" "https" }}
{{- end }}
