<!-- Names the server's jars, for `mvn dependency:copy-dependencies -Dcassandra=VERSION`. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shapegate</groupId>
  <artifactId>cassandra</artifactId>
  <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId>
      <artifactId>cassandra-all</artifactId>
      <version>${cassandra}</version>
    </dependency>
  </dependencies>
</project>
