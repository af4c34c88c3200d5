package io.cglet.agent.model.api;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import java.io.IOException;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The handles are those that k8s.io/csi-translation-lib's code gives. */
class InTreeVolumesTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                                       | awsElasticBlockStore: {volumeID: "aws://us-east-1a/vol-1"} | ebs.csi.aws.com^vol-1
            ''                                                       | awsElasticBlockStore: {volumeID: vol-1}                    | ebs.csi.aws.com^vol-1
            ''                                                       | gcePersistentDisk: {pdName: d}                             | pd.csi.storage.gke.io^projects/UNSPECIFIED/zones/UNSPECIFIED/disks/d
            topology.kubernetes.io/zone: us-east1-b                  | gcePersistentDisk: {pdName: d}                             | pd.csi.storage.gke.io^projects/UNSPECIFIED/zones/us-east1-b/disks/d
            topology.kubernetes.io/zone: us-east1-b__us-east1-c      | gcePersistentDisk: {pdName: d}                             | pd.csi.storage.gke.io^projects/UNSPECIFIED/regions/us-east1/disks/d
            ''                                                       | azureDisk: {diskURI: /subscriptions/s/d, kind: Managed}    | disk.csi.azure.com^/subscriptions/s/d
            ''                                                       | cinder: {volumeID: c}                                      | cinder.csi.openstack.org^c
            ''                                                       | portworxVolume: {volumeID: p}                              | pxd.portworx.com^p
            ''                                                       | azureDisk: {diskURI: u, kind: Shared}                      |
            ''                                                       | vsphereVolume: {volumePath: p}                             |
            """)
    void aVolumeGoesToItsDriverOrIsRefused(String labels, String source, String expected) throws IOException {
        JsonNode volume =
                new YAMLMapper().readTree("{metadata: {name: pv, labels: {%s}}, spec: {%s}}".formatted(labels, source));

        assertThat(Backing.of(volume, "").flatMap(Backing::csi).map(it -> it.driver() + "^" + it.handle()))
                .isEqualTo(Optional.ofNullable(expected));
    }
}
