# A login pod whose users come from the release `sup` in the same namespace. Put in the names of
# both images. For a compute pod, take the ConfigMap sup-compute and run slurmd.
apiVersion: v1
kind: Pod
metadata:
  name: login
spec:
  initContainers:
    - name: sup-install
      image: sup:0.2.0
      command: [/usr/libexec/sup/pod-install]
      securityContext: {runAsUser: 0, runAsGroup: 0}
      volumeMounts:
        - {name: sup-programs, mountPath: /opt/sup}
    - name: sup-etc
      image: &image your-login-image
      command: [/opt/sup/bin/pod-etc]
      securityContext: {runAsUser: 0, runAsGroup: 0}
      volumeMounts:
        - {name: sup-programs, mountPath: /opt/sup, readOnly: true}
        - {name: sup-etc, mountPath: /mnt/etc}
    - name: sup
      image: *image
      restartPolicy: Always
      # With `watch` in place of the interval, a change arrives at once.
      command: [/opt/sup/bin/pod-sidecar, 30s]
      securityContext: {runAsUser: 0, runAsGroup: 0}
      # The main container waits for this, so it never starts without its users.
      startupProbe:
        exec: {command: [test, -e, /var/lib/sup/ready]}
        periodSeconds: 2
        failureThreshold: 300
      livenessProbe:
        exec: {command: [cmp, /etc/sup/sup.toml, /var/lib/sup/loaded.toml]}
        periodSeconds: 60
        timeoutSeconds: 10
      volumeMounts:
        - {name: sup-programs, mountPath: /opt/sup, readOnly: true}
        - {name: sup-etc, mountPath: /etc}
        - {name: sup-config, mountPath: /etc/sup, readOnly: true}
        - {name: sup-cache, mountPath: /var/lib/sup}
  containers:
    - name: sshd
      image: *image
      command: [sh, -c, mkdir -p /run/sshd && exec /usr/sbin/sshd -D -e]
      volumeMounts:
        - {name: sup-programs, mountPath: /opt/sup, readOnly: true}
        - {name: sup-etc, mountPath: /etc}
        # The whole folder: through a subPath, the pod would keep its first cache for ever.
        - {name: sup-cache, mountPath: /var/lib/sup, readOnly: true}
  volumes:
    - {name: sup-programs, emptyDir: {}}
    - {name: sup-etc, emptyDir: {}}
    - {name: sup-cache, emptyDir: {}}
    - {name: sup-config, configMap: {name: sup-login}}
