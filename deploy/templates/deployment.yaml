{{- $store := .Values.history.store }}
{{- $onVolume := eq $store "volume" }}
{{- if and $onVolume (gt (int .Values.replicas) 1) }}
{{- fail "Several replicas cannot share a history on a volume: set history.store to postgresql." }}
{{- end }}
{{- $login := .Values.login }}
{{- if not (or $login.allowedGroups $login.allowedDomains) }}
{{- $_ := required "Name the operators in login.allowedGroups or login.allowedDomains." "" }}
{{- end }}
{{- $image := required "Build and push the image, and set image.repository." .Values.image.repository }}
{{- $settings := dict "URL" (required "Set url to the address that viewers open." .Values.url) }}
{{- $_ := set $settings "OIDC_ISSUER" (required "Set login.issuer." $login.issuer) }}
{{- $_ = set $settings "OIDC_CLIENT_ID" (required "Set login.clientId." $login.clientId) }}
{{- $_ = set $settings "ALLOWED_GROUPS" (join "," $login.allowedGroups) }}
{{- $_ = set $settings "ALLOWED_DOMAINS" (join "," $login.allowedDomains) }}
{{- $_ = set $settings "OIDC_GROUPS_CLAIM" $login.groupsClaim }}
{{- $_ = set $settings "OIDC_EXTRA_SCOPES" (join "," $login.extraScopes) }}
{{- $_ = set $settings "OIDC_PROMPT" $login.prompt }}
{{- $_ = set $settings "OIDC_EXTRA_AUDIENCES" (join "," $login.extraAudiences) }}
{{- $_ = set $settings "HISTORY" (get (dict "volume" "/var/lib/queuelens/history.db" "off" "off") $store) }}
{{- if .Values.tenants.enabled }}
{{- $_ = set $settings "TENANTS" "true" }}
{{- $_ = set $settings "TENANT_USERNAME_CLAIM" .Values.tenants.usernameClaim }}
{{- $_ = set $settings "TENANT_USERNAME_PREFIX" .Values.tenants.usernamePrefix }}
{{- $_ = set $settings "TENANT_GROUPS_PREFIX" .Values.tenants.groupsPrefix }}
{{- end }}
{{- if and .Values.bots.tenants (not .Values.tenants.enabled) }}
{{- fail "bots.tenants needs tenants.enabled." }}
{{- end }}
{{- $clusters := .Values.clusters }}
{{- $clusterArgs := list }}
{{- if or $clusters.kubeconfigSecret $clusters.contexts }}
{{- $_ := required "Set clusters.kubeconfigSecret to the Secret that has these contexts." $clusters.kubeconfigSecret }}
{{- $_ = required "Name the contexts to show in clusters.contexts." (join "" $clusters.contexts) }}
{{- range $clusters.contexts }}
{{- $clusterArgs = append $clusterArgs (printf "--context=%s" .) }}
{{- end }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "queuelens.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if $onVolume }}
  strategy:
    type: Recreate # the new pod needs the old one's volume
  {{- end }}
  selector:
    matchLabels:
      {{- include "queuelens.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "queuelens.selector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name | quote }}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 10
      imagePullSecrets:
        {{- range .Values.image.pullSecrets }}
        - name: {{ quote . }}
        {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        # The image names its own user. OpenShift assigns the user and the group, and refuses any that is fixed here.
        runAsNonRoot: true
        {{- if and $onVolume (not (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      containers:
        {{- /* The probes, the port and the container's own restrictions are those of the kustomization. */}}
        {{- $shared := first (.Files.Get "deployment.yaml" | fromYaml).spec.template.spec.containers }}
        - name: queuelens
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args: {{ concat $shared.args $clusterArgs .Values.extraArgs | toJson }}
          {{- pick $shared "ports" "startupProbe" "livenessProbe" "readinessProbe" "securityContext" | toYaml | nindent 10 }}
          resources: {{ toJson .Values.resources }}
          envFrom:
            - secretRef:
                name: {{ .Values.existingSecret | quote }}
          env:
            {{- range $name, $value := $settings }}
            {{- if $value }}
            - name: QUEUELENS_{{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- end }}
            {{- range $role, $bots := dict "OPERATOR" .Values.bots.operators "TENANT" .Values.bots.tenants }}
            {{- $entries := list }}
            {{- range $number, $bot := $bots }}
            {{- $variable := printf "%s_BOT_%d" $role $number }}
            {{- $entries = append $entries (printf "%s$(%s)" (empty $bot.user | ternary "" (print $bot.user "=")) $variable) }}
            - name: {{ $variable }}
              valueFrom:
                secretKeyRef: {name: {{ quote $bot.secret }}, key: {{ quote $bot.key }}}
            {{- end }}
            {{- with $entries }}
            # The kubelet fills in each $(NAME) from the variables above, so no token is in the release.
            - name: QUEUELENS_{{ $role }}_TOKENS
              value: {{ join "," . | quote }}
            {{- end }}
            {{- end }}
            {{- if eq $store "postgresql" }}
            # Named here so that a Secret without it stops the pod, where it would otherwise forget its history.
            - name: QUEUELENS_HISTORY
              valueFrom:
                secretKeyRef: {name: {{ .Values.existingSecret | quote }}, key: QUEUELENS_HISTORY}
            {{- end }}
            {{- if $clusterArgs }}
            # A variable and not an argument, so that `queuelens doctor --context NAME` finds it too.
            - name: KUBECONFIG
              value: /etc/queuelens/clusters/kubeconfig
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          volumeMounts:
            {{- if $onVolume }}
            - {name: history, mountPath: /var/lib/queuelens}
            {{- end }}
            {{- if $clusterArgs }}
            - {name: clusters, mountPath: /etc/queuelens/clusters, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        {{- if $onVolume }}
        - name: history
          persistentVolumeClaim:
            claimName: {{ .Release.Name | quote }}
        {{- end }}
        {{- if $clusterArgs }}
        - name: clusters
          secret:
            secretName: {{ $clusters.kubeconfigSecret | quote }}
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
