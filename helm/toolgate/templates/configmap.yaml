{{- if eq .Values.mode "gateway" }}
{{ include "toolgate.configMap" (dict "chart" . "files" .Files) }}
{{- end }}
